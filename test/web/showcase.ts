import { other } from "../harness/installation.ts";

const tool = (name, input) => ({ toolCalls: [{ name, input }] });
const bash = (command, more) => tool("Bash", { command, ...more });

const RETRY = `export async function retry<T>(work: () => Promise<T>, tries = 3): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt > tries) throw error;
      await sleep(100);
    }
  }
}
`;

const EXPLANATION = `The loop gave up one attempt late, and every caller waited the same 100 ms, so they all came back at once.

| Attempt | Before | Now |
| --- | --- | --- |
| 2 | 100 ms | 100 to 200 ms |
| 3 | 100 ms | 200 to 400 ms |

Callers need no change:

\`\`\`ts
const invoice = await retry(() => gateway.charge(order), 5);
\`\`\``;

/** Fills an installation with chats in every state, all scripted, for looking at and for checking every screen. */
export async function stageShowcase(it) {
  const files = {
    "src/retry.ts": RETRY,
    "check.sh": "echo '✓ gives up after 3 tries'; echo '✓ doubles the pause'; echo '2 passed'",
  };
  const billing = await it.project({ name: "billing", path: it.folder(files, "billing") });
  const site = await it.project({ name: "docs-site", path: it.folder({}, "docs-site"), permissions: "ask" });
  const finished = async (project, title, reply, changes = {}) => {
    const chat = await it.chat(project);
    it.api.next(reply);
    await it.say(chat, title, { model: other });
    return it.patch(`/api/chats/${chat.id}`, { unread: false, ...changes });
  };

  await finished(billing, "Notes on the ledger schema", "Noted.", { starred: true });
  await finished(billing, "Round VAT per line, not per invoice", "Done.");
  await finished(billing, "Why is the nightly export slow?", "It scans the whole table.", { unread: true });
  await finished(site, "Shorten the install guide", "Done.");
  await finished(site, "Old landing page", "Done.", { archived: true });
  const failed = await finished(
    site,
    "Check every external link",
    { error: { status: 400, message: "Bad request." } },
    { unread: true },
  );

  const waiting = await it.chat(site);
  it.api.next({
    text: "The old build is in the way.",
    ...bash("rm -r build && npm run build", { description: "Build the site afresh" }),
  });
  await it.send(waiting, "Publish the new changelog");
  await it.approval(waiting);

  const main = await it.chat(billing);
  const path = `${billing.path}/src/retry.ts`;
  it.api.next("Three callers use it: charges, refunds and webhooks.", "Yes, each request carries an idempotency key.");
  await it.say(main, "Fix the retry storm in the payment client");
  await it.say(main, "Are the calls safe to repeat?");
  it.api.next("I agree. Add jitter, or the callers stay in step.", "Then I will double the pause and add jitter.");
  await it.say(main, "A second opinion, please", { model: other });
  await it.say(main, "What do you make of that?");
  it.api.next(
    { thinking: "The pause is constant, and the bound is off by one.", ...tool("Read", { file_path: path }) },
    tool("Edit", {
      file_path: path,
      old_string: "      if (attempt > tries) throw error;\n      await sleep(100);\n    }",
      new_string:
        "      if (attempt >= tries) throw error;\n      const pause = 50 * 2 ** attempt;\n      await sleep(pause + Math.random() * pause);\n    }",
    }),
    bash("sh check.sh", { description: "Run the tests" }),
    EXPLANATION,
  );
  await it.say(main, "Go ahead, and run the tests.");
  return { billing, main, waiting, failed };
}
