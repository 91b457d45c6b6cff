/** Backticks around code, chosen so that the code cannot close them. */

/** A run of at least `least` backticks that is longer than any in `text`. */
export const backticks = (text: string, least: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), least))

/** A fenced code block. */
export const fence = (text: string, language: string): string => {
  const ticks = backticks(text, 3)
  return `${ticks}${language}\n${text}\n${ticks}`
}

/** A code block for a platform that has only three-backtick fences. Zero-width spaces break up any inside it. */
export const softFence = (text: string, language: string): string =>
  fence(text.replace(/`(?=``)/g, "`\u200b"), language)
