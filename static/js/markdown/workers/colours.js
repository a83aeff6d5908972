importScripts("serve.js");

const VENDOR = "../../../vendor/highlight";
// Each file's name, then the language's other names. The first to have a name takes it.
const LANGUAGES = [
  "bash sh zsh shell", "c h", "clojure clj", "cmake", "cpp cc c++ hpp cxx", "csharp cs c#", "css",
  "dart", "diff patch", "dockerfile docker", "dos bat batch cmd", "elixir ex exs", "erlang erl",
  "go golang", "graphql gql", "groovy", "haskell hs", "http", "ini toml", "java jsp",
  "javascript js jsx mjs cjs", "json jsonc json5", "julia", "kotlin kt kts", "latex tex",
  "lua pluto", "makefile mk make", "markdown md", "matlab", "nginx", "nix",
  "objectivec objc obj-c", "ocaml ml", "perl pl", "php", "powershell pwsh ps ps1",
  "protobuf proto", "python py python3", "r", "ruby rb", "rust rs", "scala", "scss",
  "shell console", "sql", "swift", "typescript ts tsx", "vbnet vb", "xml html xhtml xsl svg vue",
  "yaml yml",
].map((names) => names.split(" "));
const EMBEDDED = { xml: ["css", "javascript"], shell: ["bash"], dockerfile: ["bash"] };

serve(async ({ source, language }) => {
  const [name] = LANGUAGES.find((names) => names.includes(language.toLowerCase()));
  const { default: hljs } = await import(`${VENDOR}/core.min.js`);
  for (const each of [name, ...(EMBEDDED[name] ?? [])]) {
    if (hljs.listLanguages().includes(each)) continue;
    hljs.registerLanguage(each, (await import(`${VENDOR}/languages/${each}.min.js`)).default);
  }
  return lines(hljs.highlight(source, { language: name }).value);
});

/** Splits HTML into lines that stand alone: a span that crosses a line's end is closed there. */
function lines(html) {
  const open = [];
  return html.split(/(?<=\n)/).map((line) => {
    const reopened = open.join("");
    for (const [tag] of line.matchAll(/<[^>]*>/g)) {
      if (tag === "</span>") open.pop();
      else open.push(tag);
    }
    return reopened + line + "</span>".repeat(open.length);
  });
}
