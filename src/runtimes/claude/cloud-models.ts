/** The binary finds a model's id on Bedrock or Vertex only from its full name, and these names leave out a date. */
const dates: Record<string, string> = {
  "claude-haiku-4-5": "20251001",
  "claude-opus-4-5": "20251101",
  "claude-sonnet-4-5": "20250929",
};

export function nameOnCloud(name: string, cloud: string | undefined): string {
  return (cloud === "bedrock" || cloud === "vertex") && Object.hasOwn(dates, name) ? `${name}-${dates[name]}` : name;
}

/** Turns a cloud's id, such as `eu.anthropic.claude-opus-4-6-v1`, back into the name that prices go by. */
export function nameOffCloud(id: string): string {
  return id.replace(/^(?:[\w-]+\.)?anthropic\.(claude-.+?)(?:-v\d+(?::\d+)?)?$/, "$1").replace(/@(\d{8})$/, "-$1");
}
