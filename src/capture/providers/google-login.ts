// Vertex AI's SDKs take no key. They look for a credentials file, then for gcloud and a metadata server, and fail
// before their first request. So replay gives them a file that names a login of ours, and answers that login.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { templatePath } from "../../platform/package-files.js";
import { PLACEHOLDER_KEY } from "./keys.js";
import type { Environment } from "./table.js";

/** The file names this host, which can never resolve. */
const LOGIN_HOST = "agentprdiff.invalid";

/** Real credentials stay, since an address in `passThrough` may need them. Their login is replayed as any other. */
export function placeholderGoogleLogin(env: Environment): Record<string, string> {
  const config = env.CLOUDSDK_CONFIG || join(env.APPDATA || join(homedir(), ".config"), "gcloud");
  const real = env.GOOGLE_APPLICATION_CREDENTIALS || join(config, "application_default_credentials.json");
  return existsSync(real) ? {} : { GOOGLE_APPLICATION_CREDENTIALS: templatePath("google-credentials.json") };
}

/** Returns the body that answers the placeholder login, or undefined for any other address. */
export function placeholderToken({ hostname }: URL): string | undefined {
  if (hostname !== LOGIN_HOST) return undefined;
  return JSON.stringify({ access_token: PLACEHOLDER_KEY, token_type: "Bearer", expires_in: 3600 });
}
