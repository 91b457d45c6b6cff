/** Fitting text from outside into a line, or into a length. */

/** Whatever a reader may take for the end of a line. */
export const lineBreak: RegExp = /\r\n|[\n\v\f\r\u0085\u2028\u2029]/g

/** Text that cannot start a line of its own in a prompt. */
export const oneLine = (text: string): string =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu, " ").trim()

/** The start of a text, with a mark if there was more. It never ends in half of a character. */
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text
