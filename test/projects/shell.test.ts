import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { limits } from "../../src/chat/limits.ts";
import { install, isRunning } from "../harness/index.ts";

const size = { cols: 100, rows: 30 };
const soon = (read) => expect.poll(read, { timeout: 15_000 });

async function signIn(t) {
  const { headers } = await t.request("POST", "/sign-in", { token: t.token });
  return { authorization: "", cookie: headers.get("set-cookie").split(";")[0] };
}

async function watch(t, path, headers, { draws = true } = {}) {
  const socket = new WebSocket(t.url.replace("http", "ws") + path, { headers });
  onTestFinished(() => socket.terminate());
  const send = (message) => socket.send(JSON.stringify(message));
  const viewer = { socket, send, events: [], text: "", type: (text) => send({ type: "input", text }) };
  socket.on("message", (data) => {
    const event = JSON.parse(data);
    viewer.events.push(event);
    if (event.type !== "output") return;
    viewer.text = (viewer.text + event.text).slice(-limits.scrollbackChars);
    if (draws) send({ type: "drawn", end: event.end });
  });
  await once(socket, "open");
  /** Gives the id of a process that has left the shell's session. */
  viewer.leaveProcess = async () => {
    viewer.text = "";
    viewer.type("setsid sh -c 'echo left=$$.; exec sleep 60' &\r");
    await soon(() => viewer.text).toMatch(/left=\d+\./);
    return Number(/left=(\d+)/.exec(viewer.text)[1]);
  };
  return viewer;
}

test("a shell is for signed-in devices alone, which share it until they are signed out", async () => {
  const t = await install();
  const project = await t.project();
  const path = `/api/chats/${(await t.chat(project)).id}/shell`;
  const [desk, phone] = [await signIn(t), await signIn(t)];
  const program = { authorization: `Bearer ${(await t.post("/api/tokens", { name: "Program" })).secret}` };
  const refused = [program, { ...desk, ...program }, { authorization: `Bearer ${t.token}` }];
  for (const headers of [...refused, { ...desk, origin: "http://127.0.0.1:1" }]) {
    expect((await t.request("PUT", path, size, headers)).status).toBe(403);
    await expect(watch(t, path, headers)).rejects.toThrow("403");
  }
  await expect(watch(t, path, { ...desk, host: "other.invalid" })).rejects.toThrow("403");

  await t.request("PUT", path, size, desk);
  const first = await watch(t, path, desk);
  first.send({ type: "size", cols: 77, rows: 20 });
  first.type('echo "$PWD [$ANTHROPIC_API_KEY] $(stty size)"\r');
  await soon(() => first.text).toContain(`${project.path} [] 20 77`);
  // The server runs in this process, so this child stands for any agent.
  if (process.platform === "linux") expect(String(execFileSync("ls", ["-l", "/proc/self/fd/"]))).not.toContain("ptmx");

  await t.request("PUT", path, size, phone);
  const stuck = await watch(t, path, phone, { draws: false });
  await soon(() => stuck.text).toContain("[] 20 77");
  expect(stuck.events[0]).toEqual({ type: "size", cols: 77, rows: 20 });
  first.type("yes $(seq -s '' 99)\r");
  await soon(() => first.events.at(-1).end).toBeGreaterThan(4 * limits.scrollbackChars);
  first.type("\x03");
  const pid = await first.leaveProcess();
  expect(stuck.events.at(-1).end).toBeLessThan(2 * limits.scrollbackChars);

  await Promise.all([once(stuck.socket, "close"), t.request("POST", "/sign-out", {}, phone)]);
  first.type("exit 3\r");
  await soon(() => first.events.at(-1)).toEqual({ type: "ended", cause: "The shell exited with code 3." });
  expect(isRunning(pid)).toBe(false);
});

test.runIf(process.platform === "linux")(
  "a shell ends when the sandbox is switched on, and the next is inside it",
  async () => {
    const t = await install();
    const [project, neighbour, device] = [await t.project(), t.folder({ secret: "x" }), await signIn(t)];
    const path = `/api/chats/${(await t.chat(project)).id}/shell`;
    await t.request("PUT", path, size, device);
    const outside = await watch(t, path, device);
    const pid = await outside.leaveProcess();
    await t.patch(`/api/projects/${project.id}`, { sandbox: true });
    await soon(() => outside.events.at(-1).cause).toBe("The project's sandbox was switched on.");
    expect(isRunning(pid)).toBe(false);

    expect((await t.request("PUT", path, size, device)).body.isSandboxed).toBe(true);
    const inside = await watch(t, path, device);
    inside.type("sh -c 'echo be\"\"gun; exec sleep 60'\r");
    await soon(() => inside.text).toContain("begun");
    inside.type("\x03");
    inside.type(`test -e ${neighbour}/secret; echo "missing=$?"\r`);
    await soon(() => inside.text).toContain("missing=1");
  },
);
