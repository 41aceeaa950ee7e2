/** Gives a Markdown code block whose fence the text cannot close. */
export function fenced(text: string, language = ""): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}${language}\n${text}\n${fence}`;
}
