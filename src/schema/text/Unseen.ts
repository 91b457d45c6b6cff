/** Characters that a screen would hide, or that would move the text around them. Emoji and some scripts need joiners. */
const unseen = /(?![\n\t]|\u200c|\u200d)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu

/** Writes each such character as its escape, so that whoever decides a request reads all of it, in its true order. */
export const spellOut = (text: string): string =>
  text.replace(unseen, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
