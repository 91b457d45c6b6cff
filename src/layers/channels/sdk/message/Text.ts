/** The first `count` characters of a text. It never cuts between the halves of a surrogate pair. */
export const firstCharacters = (text: string, count: number): string => Array.from(text).slice(0, count).join("")

/** Whether a text has a link's address in it, as people type one: perhaps with no scheme, and no slash at its end. */
export const hasAddress = (text: string, url: string): boolean => text.includes(url.replace(/^\w+:\/\/|\/$/g, ""))
