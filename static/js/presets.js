// The provider page's preset buttons fill in the API and the address.

for (const preset of document.querySelectorAll("[data-address]")) {
  preset.addEventListener("click", () => {
    preset.form.elements.api.value = preset.dataset.api;
    preset.form.elements.base_url.value = preset.dataset.address;
    preset.form.elements.key.focus();
  });
}
