/** All that a reader sees in a message, as words and files. */

import {
  contactText,
  hasAddress,
  inWords,
  linkCardText,
  type MessageAttachment,
  pollText
} from "../../../channel-message.js"
import { withEntities } from "./Entities.js"
import type { Content } from "./Fields.js"
import { filesIn, mediaInWords } from "./Media.js"
import { readRichMessage } from "./RichMessage.js"

export interface Shown {
  /** Undefined if it has no words. */
  readonly text: string | undefined
  readonly files: ReadonlyArray<MessageAttachment>
  /** What Telegram does not show to bots. */
  readonly unreadable: ReadonlyArray<string>
}

const contactInWords = ({ first_name, last_name, phone_number, vcard = "" }: NonNullable<Content["contact"]>) => {
  const details = vcard.matchAll(/^(?:\w+\.)?(?:TEL|EMAIL|ORG|TITLE|ADR|URL|BDAY|NOTE)\b[^:\n]*:(.*)$/gim)
  const more = Array.from(details, ([, value = ""]) => value.replace(/;+/g, " ").trim())
  const name = [first_name, last_name].filter(Boolean).join(" ")
  return contactText({ name, phones: [phone_number], more: more.filter((detail) => detail !== phone_number) })
}

const pollMedia = (poll: Content["poll"]) =>
  (poll ? [poll, ...poll.options] : []).flatMap(({ media }) => (media ? [media] : []))

const pollInWords = (poll: NonNullable<Content["poll"]>) => [
  pollText({ question: poll.question, options: poll.options.map(({ text }) => text) }),
  poll.description,
  poll.explanation && inWords("Explanation", poll.explanation),
  ...pollMedia(poll).flatMap((media) => [...mediaInWords(media), media.link && linkCardText(media.link)])
]

const checklistInWords = ({ title, tasks }: NonNullable<Content["checklist"]>) =>
  inWords("Checklist", title, ...tasks.map(({ text, completion_date }) => (completion_date ? `${text} (done)` : text)))

/** One line for each thing that is neither text nor a file. */
const objectsInWords = (content: Content, text: string): ReadonlyArray<string | undefined | false> => {
  const { contact, poll, checklist, dice, game, invoice, web_app_data, link_preview_options: preview } = content
  const giveaway = content.giveaway ?? content.giveaway_winners
  // A post can show the preview of an address that is nowhere in its text.
  const hasOwnPreview = preview?.url && !preview.is_disabled && !hasAddress(text, preview.url)
  return [
    ...mediaInWords(content),
    contact && contactInWords(contact),
    ...(poll ? pollInWords(poll) : []),
    checklist && checklistInWords(checklist),
    dice && inWords("Dice", dice.emoji, String(dice.value)),
    game && inWords("Game", game.title, game.description, game.text),
    invoice && inWords("Invoice", invoice.title, invoice.description),
    giveaway && inWords("Giveaway", giveaway.prize_description),
    web_app_data && inWords("Mini App", web_app_data.button_text, web_app_data.data),
    hasOwnPreview ? linkCardText(preview) : undefined,
    ...(content.reply_markup?.inline_keyboard.flat() ?? []).map(
      ({ text, url }) => url && linkCardText({ title: text, url })
    )
  ]
}

export const shownIn = (content: Content): Shown => {
  const { text, caption, rich_message, poll, game, story, paid_media } = content
  const rich = rich_message && readRichMessage(rich_message.blocks)
  const own = rich?.text ?? withEntities(text ?? caption ?? "", content.entities ?? content.caption_entities)
  const files = [content, ...pollMedia(poll), ...(game ? [game] : [])].flatMap(filesIn)
  return {
    text: [own, ...objectsInWords(content, own)].filter(Boolean).join("\n") || undefined,
    files: rich ? [...files, ...rich.files] : files,
    unreadable: [...(story ? ["a story"] : []), ...(paid_media ? ["paid media"] : [])]
  }
}
