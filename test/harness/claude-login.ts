/**
 * With these variables an installation has no key. A signed-in binary calls its vendor's own hosts whatever its base
 * URL, so they also name a proxy on loopback at which nothing listens, and switch off the clouds' metadata services.
 */
export const withoutKey = {
  ANTHROPIC_API_KEY: undefined,
  HTTPS_PROXY: "http://127.0.0.1:9",
  NO_PROXY: "127.0.0.1",
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
};

/** Leaves a dummy login in a config folder, as Claude Code stores one on Linux. Requests then carry `token`. */
export function signIn(t, { token = "dummy-login-token", folder = `${t.home}/.claude`, plan = "max" } = {}) {
  const claudeAiOauth = {
    accessToken: token,
    refreshToken: "dummy-refresh-token",
    expiresAt: Date.now() + 86_400_000,
    scopes: ["user:inference", "user:profile"],
    subscriptionType: plan,
  };
  t.folder({ ".credentials.json": JSON.stringify({ claudeAiOauth }) }, folder);
}

/** Gives a plan for a scripted reply, with these shares of its limits used. */
export function claudePlan(fiveHour, sevenDay = 0.1, hasExtraUsage = false) {
  const now = Math.floor(Date.now() / 1000);
  return {
    five_hour: { utilization: fiveHour, resetsAt: now + 3600 },
    seven_day: { utilization: sevenDay, resetsAt: now + 86_400 },
    hasExtraUsage,
  };
}
