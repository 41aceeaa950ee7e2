import { type ReactNode, useId } from "react";
import type { ApprovalAnswer, ApprovalRequest } from "../../src/chat/approval.ts";
import { Button } from "../ui/button.tsx";
import { useUnsaved } from "../ui/unsaved.ts";

type Question = Extract<ApprovalRequest, { kind: "question" }>["questions"][number];

interface Reply {
  chosen: string[];
  own: string;
}

const noReply: Reply = { chosen: [], own: "" };

interface QuestionsProps {
  /** Unsaved input is stored under this name. */
  name: string;
  questions: Question[];
  answer: (answer: ApprovalAnswer) => void;
}

export function Questions({ name, questions, answer }: QuestionsProps): ReactNode {
  const [replies, setReplies] = useUnsaved(
    name,
    questions.map(() => noReply),
  );
  const texts = replies.map(({ chosen, own }) => [...chosen, own.trim()].filter(Boolean).join(", "));
  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        const answers = Object.fromEntries(questions.map(({ question }, index) => [question, texts[index] ?? ""]));
        answer({ decision: "allow", answers });
      }}
    >
      {questions.map((question, index) => (
        <QuestionField
          key={question.question}
          question={question}
          reply={replies[index] ?? noReply}
          onChange={(reply) => setReplies(replies.with(index, reply))}
        />
      ))}
      <div className="flex gap-2">
        <Button type="submit" look="primary" disabled={texts.includes("")}>
          Answer
        </Button>
        <Button onClick={() => answer({ decision: "deny" })}>Skip</Button>
      </div>
    </form>
  );
}

interface QuestionFieldProps {
  question: Question;
  reply: Reply;
  onChange: (reply: Reply) => void;
}

function QuestionField({
  question: { question, options, multiSelect },
  reply,
  onChange,
}: QuestionFieldProps): ReactNode {
  const name = useId();
  const { chosen, own } = reply;

  function choose(label: string, isChosen: boolean): void {
    if (!multiSelect) onChange({ chosen: [label], own: "" });
    else onChange({ own, chosen: isChosen ? [...chosen, label] : chosen.filter((each) => each !== label) });
  }

  return (
    <fieldset className="min-w-0 space-y-1.5 wrap-anywhere">
      <legend className="text-base font-medium">{question}</legend>
      {options.map(({ label, description }) => (
        <label
          key={label}
          className="card flex cursor-pointer gap-2.5 px-2.5 py-1.5 hover:bg-panel has-checked:border-accent"
        >
          <input
            type={multiSelect ? "checkbox" : "radio"}
            name={name}
            className="mt-0.5 size-4 shrink-0 accent-accent"
            checked={chosen.includes(label)}
            onChange={(event) => choose(label, event.target.checked)}
          />
          <span>
            {label} <span className="block text-xs text-muted">{description}</span>
          </span>
        </label>
      ))}
      <input
        aria-label="Your own answer"
        placeholder="Or write your own answer"
        className="field"
        value={own}
        onChange={(event) => onChange({ chosen: multiSelect ? chosen : [], own: event.target.value })}
      />
    </fieldset>
  );
}
