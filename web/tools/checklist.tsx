import { clsx } from "clsx";
import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Todo } from "../../src/wording/todos.ts";
import { IsSought } from "../search/sought-words.ts";
import { Disclosure } from "../ui/disclosure.tsx";

export function Checklist({ todos, isLatest }: { todos: Todo[]; isLatest: boolean }): ReactNode {
  const done = todos.filter(({ status }) => status === "completed").length;
  const summary = (
    <>
      <span className="shrink-0 font-medium text-ink">To do</span>
      <span className="truncate">{todos.find(({ status }) => status === "in_progress")?.text}</span>
      <span className="ml-auto shrink-0 text-xs">
        {done} of {todos.length} done
      </span>
    </>
  );
  return (
    <Disclosure icon={ListChecks} summary={summary} suggestOpen={use(IsSought) || isLatest}>
      <ul className="card space-y-1 px-3 py-2">
        {todos.map(({ id, text, status }) => (
          <li key={id} className={clsx("flex gap-2 wrap-anywhere", status === "completed" && "text-muted")}>
            <TodoMark status={status} />
            {text}
          </li>
        ))}
      </ul>
    </Disclosure>
  );
}

function TodoMark({ status }: Pick<Todo, "status">): ReactNode {
  if (status === "completed") return <CircleCheck role="img" aria-label="Done" className="mt-0.5 text-good" />;
  if (status === "in_progress") return <CircleDot role="img" aria-label="In progress" className="mt-0.5 text-accent" />;
  return <Circle role="img" aria-label="To do" className="mt-0.5 text-edge" />;
}
