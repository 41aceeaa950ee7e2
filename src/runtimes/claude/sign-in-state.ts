import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import type { Payer, SignInState } from "../../chat/payer.ts";
import type { Account } from "../runtime.ts";
import { payerOf } from "./billing.ts";
import type { ClaudeConfig, LoginConfig } from "./config.ts";
import { loginStampOf, signInCommandOf, signInFolderOf, signInOf, usesKeyAlone } from "./sign-in.ts";
import { cloudOf } from "./sign-in-variables.ts";

interface Answer {
  stamp: string;
  until: number;
  asking: Promise<Payer | null>;
  isSignedOut?: boolean;
}

/** Asking takes a process, so answers outlive a runtime, which is replaced whenever a provider is saved. */
const answers = new Map<string, Answer>();

function keyOf(config: LoginConfig, account: Account): string {
  return digest(config.configFolder, signInFolderOf(config, account));
}

/** Claude Code rewrites its state file all the time, so a change there casts doubt only on "signed out". */
function validAnswer(config: LoginConfig, account: Account): Answer | undefined {
  const answer = answers.get(keyOf(config, account));
  if (!answer) return undefined;
  const stamp = loginStampOf(config, account);
  const isSame = answer.isSignedOut ? stamp === answer.stamp : stamp.split("|")[0] === answer.stamp.split("|")[0];
  return isSame ? answer : undefined;
}

/** This starts nothing. It is false until the binary has said so, and again once the user may have signed in. */
export function isKnownSignedOut(config: LoginConfig, account: Account): boolean {
  return validAnswer(config, account)?.isSignedOut === true;
}

export function forgetSignIn(config: LoginConfig, account: Account): void {
  answers.delete(keyOf(config, account));
}

export async function signInStateOf(config: ClaudeConfig, account: Account): Promise<SignInState> {
  const payer = evidentPayer(config, account) ?? (await askOnce(config, account));
  return payer ? { payer } : { payer, signInCommand: signInCommandOf(config, account) };
}

/** On a cloud the binary's start makes paid requests to find its models, so it is not asked there. */
function evidentPayer(config: LoginConfig, account: Account): Payer | null {
  if (usesKeyAlone(config, account)) return { kind: "key", name: account.source ?? null };
  const apiProvider = cloudOf(signInOf(config, account).env);
  return apiProvider ? payerOf({ apiProvider }) : null;
}

function askOnce(config: ClaudeConfig, account: Account): Promise<Payer | null> {
  const known = validAnswer(config, account);
  if (known && known.until > Date.now()) return known.asking;
  const asking = import("./account-report.ts").then(({ askBinaryForPayer }) => askBinaryForPayer(config, account));
  const answer: Answer = { stamp: loginStampOf(config, account), until: Date.now() + limits.signInAnswerMs, asking };
  answers.set(keyOf(config, account), answer);
  asking.then(
    (payer) => Object.assign(answer, { isSignedOut: !payer }),
    () => forgetSignIn(config, account),
  );
  return asking;
}
