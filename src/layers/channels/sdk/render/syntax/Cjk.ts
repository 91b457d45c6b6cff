/**
 * CommonMark lets stars beside punctuation count only if a space or more punctuation is on their other side. Chinese and
 * Japanese have no spaces, and Korean has none before a particle, so `**注意：**这是重点` would show its stars.
 */
import type { MarkdownIt } from "markdown-it"

const cjk = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\uff00-\uffef]/u

export const emphasisBesideCjk = (parser: MarkdownIt): void => {
  parser.inline.State = class extends parser.inline.State {
    override scanDelims(start: number, canSplitWord: boolean) {
      const run = super.scanDelims(start, canSplitWord)
      if (!canSplitWord) return run
      const end = start + run.length
      const [before] = /.?$/su.exec(this.src.slice(Math.max(0, start - 2), start)) ?? [""]
      const [after = ""] = this.src.slice(end, Math.min(end + 2, this.posMax))
      if (!cjk.test(before + after)) return run
      return { length: run.length, can_open: after.trim() !== "", can_close: before.trim() !== "" }
    }
  }
}
