import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { useStatus } from "../api/queries.ts";
import { Notice } from "../ui/notice.tsx";
import { StateRow } from "./state-row.tsx";

export function Providers(): ReactNode {
  const status = useStatus().data;
  return (
    status && (
      <>
        <ul className="card divide-y">
          {status.providers.map(({ name, models, problem }) => (
            <StateRow
              key={name}
              name={name}
              tone={problem ? "off" : "good"}
              state={problem ? "Not set up" : "Ready"}
              about={problem ? `${problem.detail} ${problem.remedy}` : plural(models, "model")}
            />
          ))}
        </ul>
        <p className="text-xs text-muted">
          One is enough. Local models and more accounts go in config.json, in the server’s data folder.
        </p>
      </>
    )
  );
}

/** The user learns that a provider cannot answer before sending to it. */
export function ProviderProblem({ model }: { model: string }): ReactNode {
  const problem = useStatus().data?.providers.find(({ name }) => model.startsWith(`${name}/`))?.problem;
  return problem && <Notice tone="warn" {...problem} />;
}
