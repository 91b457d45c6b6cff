/** Content that is no text, put into words for the agent. Each is one line in brackets, and so never a command. */
import { oneLine } from "../../../../schema/text/Plain.js"

type Detail = string | null | undefined | false

/** `[Kind: detail, detail]`, for content that has no function of its own here. Empty details are left out. */
export const inWords = (kind: string, ...details: ReadonlyArray<Detail>): string => {
  const given = details.map((detail) => oneLine(detail || "")).filter(Boolean)
  return given.length > 0 ? `[${kind}: ${given.join(", ")}]` : `[${kind}]`
}

export const locationText = (place: {
  readonly latitude: number | string
  readonly longitude: number | string
  readonly name?: Detail
  readonly address?: Detail
  /** It follows the sender, and this is where they were when they shared it. */
  readonly isLive?: boolean | undefined
}): string =>
  inWords(
    place.isLive ? "Live location" : "Location",
    place.name,
    place.address,
    `${place.latitude}, ${place.longitude}`
  )

export const contactText = (contact: {
  readonly name?: Detail
  readonly phones?: ReadonlyArray<Detail> | undefined
  readonly emails?: ReadonlyArray<Detail> | undefined
  /** Anything else on the card, such as a company or an address. */
  readonly more?: ReadonlyArray<Detail> | undefined
}): string =>
  inWords("Contact", contact.name, ...(contact.phones ?? []), ...(contact.emails ?? []), ...(contact.more ?? []))

export const pollText = (poll: { readonly question: string; readonly options: ReadonlyArray<string> }): string =>
  inWords("Poll", [poll.question, ...poll.options.map((option, index) => `(${index + 1}) ${option}`)].join(" "))

export const stickerText = (sticker: { readonly emoji?: Detail; readonly name?: Detail }): string =>
  inWords("Sticker", sticker.emoji, sticker.name)

/** For a card that the sender shared. The preview that a platform adds to an address in the text is left out. */
export const linkCardText = (card: {
  readonly url?: Detail
  readonly title?: Detail
  readonly description?: Detail
}): string => inWords("Link", card.title, card.description, card.url && `<${card.url}>`)
