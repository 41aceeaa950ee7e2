import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { foldSpelling, pathInside } from "../../base/paths.ts";
import { type ProjectDeps, sharedFolderOf } from "../deps.ts";
import { fromRaw, toRaw } from "../git/raw-paths.ts";

/** Files and folders in which well-known programs keep keys, tokens and passwords. A `*` is any part of one name. */
const stores = [
  ...[".ssh", "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", "ssh_host_*_key"],
  ...[".gnupg", ".password-store", ".pki", ".local/share/keyrings", ".local/share/kwalletd", "Library/Keychains"],
  ...["*.kdbx", ".config/op", ".config/Bitwarden*", ".config/sops/age", ".vault-token"],
  ...[".aws", ".azure", ".oci", ".kube", ".config/gcloud", ".config/doctl", ".config/hcloud", ".config/rclone"],
  ...[".boto", ".s3cfg", ".databrickscfg", ".fly", ".config/configstore", ".wrangler/config", ".config/.wrangler"],
  ...[".terraformrc", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json"],
  ...[".docker/config.json", ".dockercfg", ".config/containers/auth.json", ".config/helm/registry"],
  ...[".netrc", "_netrc", ".authinfo", ".pgpass", ".my.cnf", ".mylogin.cnf"],
  ...[".git-credentials", ".config/git/credentials", ".config/gh", ".config/hub", ".config/glab-cli"],
  ...[".npmrc", ".pypirc", ".config/pypoetry/auth.toml", ".gem/credentials", ".cargo/credentials*"],
  ...[".m2/settings*.xml", ".gradle/gradle.properties", ".composer/auth.json", ".config/composer/auth.json"],
  // Claude Code's file has this name in any config folder.
  ...[".credentials.json", ".claude.json*", ".claude/backups", ".codex/auth.json", ".gemini/oauth_creds.json"],
  ...[".config/github-copilot", ".local/share/opencode/auth.json", ".huggingface/token", ".cache/huggingface/*token*"],
  ...[".mozilla", ".thunderbird", ".config/google-chrome*", ".config/chromium", ".config/BraveSoftware"],
  ...[".config/microsoft-edge*", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"],
  ...[".bash_history", ".zsh_history", ".throughline"],
];

const patterns = stores.map((store) => store.replaceAll(".", "\\.").replaceAll("*", "[^/]*"));
const inStore = new RegExp(`/(${patterns.join("|")})(/|$)`, "i");

/** The parts of the data folder that hold keys, chats and the snapshots themselves. Projects lie in the others. */
const ownParts = /^(claude|codex|backups|checkpoints|replaced)?(\/|$)/;

type DataFolders = Pick<ProjectDeps, "dataFolder" | "sharedFolder">;

/** Tells which paths of a folder may never be in a snapshot, whatever git tracks and whichever tool names them. */
export function credentialsIn(folder: string, data: DataFolders): (path: string) => boolean {
  const own = [sharedFolderOf(data), data.dataFolder].flatMap((each) =>
    existsSync(each) ? [each, realpathSync.native(each)] : each,
  );
  const [inner] = own.flatMap((each) => pathInside(foldSpelling(folder), foldSpelling(each)) ?? []);
  if (inner !== undefined) return (path) => ownParts.test(inner) || inStore.test(`/${toRaw(inner)}/${path}`);
  const start = toRaw(join(folder, "/"));
  const closed = own.map((each) => foldSpelling(join(each, "/")));
  return (path) => {
    const whole = start + path;
    // Folding takes most of the time in a large repository, and a name in ASCII needs little of it.
    const folded = /[\x80-\xff]/.test(whole) ? foldSpelling(fromRaw(whole)) : whole.toLowerCase();
    return inStore.test(folded) || closed.some((each) => folded.startsWith(each));
  };
}

const keyFile =
  /(^|\/)(\.env(rc)?(\.[^/]+)?|\.dev\.vars|\.?(secrets?|credentials)(\.[^/]+)?|[^/]+\.(env|pem|key|p12|pfx|tfvars))$/i;

/** Tests for a name under which projects keep their keys. Where git does not ignore it, it is as often a sample. */
export function isNamedLikeKeys(path: string): boolean {
  return keyFile.test(path);
}
