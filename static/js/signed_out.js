// Once the login has expired, a request for part of a page leads to the whole sign-in page.
// That is not swapped in: a reload goes there, and comes back here.

document.addEventListener("htmx:before:response", (event) => {
  const { redirected, url } = event.detail.ctx.response.raw;
  if (!redirected || !new URL(url).pathname.endsWith("/login")) return;
  event.preventDefault();
  location.reload();
});
