// A real OpenID provider. Whatever is typed as the login is a subject, whose claims are in a file.

import { readFileSync } from "node:fs";

const [library, port, callback, people] = process.argv.slice(2);
const { Provider } = await import(library);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "mesh", client_secret: "only for tests", redirect_uris: [callback] }],
  claims: { profile: ["preferred_username", "groups"], email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, ...JSON.parse(readFileSync(people))[sub] }),
  }),
});
// Its pages would load a font from the web.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
provider.listen(port, "127.0.0.1", () => console.log("ready"));
