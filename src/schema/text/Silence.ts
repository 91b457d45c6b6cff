/** What an agent says to stay silent. It never shows in a chat. */
export const silenceMarker = "NO_REPLY"

const trimmings = /[\s"'`*_.!,()[\]<>“”‘’«»。]/g
const letters = silenceMarker.replace(trimmings, "")
const longestMarkerLine = 200
const openingFence = /^\s*```\w*\n/

/** A line of nothing but the marker, perhaps doubled, quoted or punctuated. */
const isMarkerLine = (line: string): boolean =>
  line.length <= longestMarkerLine &&
  line.includes(silenceMarker) &&
  line.replace(trimmings, "").replaceAll(letters, "") === ""

const mayBecomeMarkerLine = (line: string): boolean =>
  line.length <= longestMarkerLine && letters.startsWith(line.replace(trimmings, "").replaceAll(letters, ""))

/** The answer without the marker, which is recognised on a line of its own, outside a code block. */
export const withoutMarker = (text: string): string => {
  if (!text.includes(silenceMarker)) return text
  if (isMarkerLine(text.replace(openingFence, ""))) return ""
  let inCode = false
  const kept = text.split("\n").filter((line) => {
    if (/^\s*(```|~~~)/.test(line)) inCode = !inCode
    return inCode || !isMarkerLine(line)
  })
  return kept.join("\n").trim()
}

/** The same for text that is still growing: a last line that could turn into the marker is held back. */
export const withoutMarkerYet = (text: string): string => {
  if (mayBecomeMarkerLine(`${text}\n`.replace(openingFence, ""))) return ""
  const lastLine = text.lastIndexOf("\n") + 1
  return withoutMarker(mayBecomeMarkerLine(text.slice(lastLine)) ? text.slice(0, lastLine) : text)
}
