/** The server words a time in UTC, since only a client knows its reader's zone. */
export function withLocalTimes(text: string, format: (time: string) => string): string {
  return text.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : format(time),
  );
}
