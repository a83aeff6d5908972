// The provider page's preset buttons fill in the address.

for (const preset of document.querySelectorAll("[data-address]")) {
  preset.addEventListener("click", () => {
    preset.form.elements.base_url.value = preset.dataset.address;
    preset.form.elements.key.focus();
  });
}
