importScripts("serve.js", "../../../vendor/temml/temml.min.js");

const MAX_MATHML = 100_000; // Macros can make much of little.

serve(async ({ tex, displayMode }) => {
  const options = { displayMode, throwOnError: true, maxSize: [20, 200] };
  const mathml = temml.renderToString(tex, options);
  return mathml.length > MAX_MATHML ? null : mathml;
});
