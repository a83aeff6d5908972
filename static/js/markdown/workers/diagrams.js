importScripts("serve.js", "../../../vendor/mermaid/mermaid.min.js");

const MAX_SVG = 1_000_000;

async function draw(source, theme) {
  mermaid.initialize({ theme, securityLevel: "strict" });
  const { svg, width, height } = await mermaid.render("diagram", source);
  if (svg.length > MAX_SVG) throw new RangeError();
  return { url: `data:image/svg+xml,${encodeURIComponent(svg)}`, width, height };
}

serve(async (source) => ({
  light: await draw(source, "default"),
  dark: await draw(source, "dark"),
}));
