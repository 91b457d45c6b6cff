/** From an activity to an event, and from its attachments to bytes. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type AccessToken,
  ChannelError,
  type ChannelHost,
  conforms,
  download,
  downloadPublic,
  type MessageAttachment,
  type MessageReceiveAdapter,
  pressOf,
  readAs,
  readOrFail
} from "../../../channel-message.js"
import { Activity, type Attachment, targetOf } from "./Activity.js"
import { emojiOf } from "./Emoji.js"
import { wordsOf } from "./Words.js"

const isOfInterest = conforms(Activity.pick("type"))
const readActivity = readOrFail(Activity, "The activity")
const readPress = readAs(Schema.Struct({ command: Schema.String }))
const readSharedFile = readAs(Schema.Struct({ downloadUrl: Schema.String }))

const isPicture = ({ contentType }: Attachment) => contentType.startsWith("image/")

/** Undefined for an attachment that is no file. */
const addressOf = (attachment: Attachment) =>
  (isPicture(attachment) ? attachment.contentUrl : readSharedFile(attachment.content)?.downloadUrl) || undefined

const linkLastsMs = 86_400_000

export const translation = ({ http, secrets }: ChannelHost, token: AccessToken): MessageReceiveAdapter<unknown> => {
  const filesOf = (activity: Activity) =>
    Effect.forEach(
      activity.attachments ?? [],
      (attachment, index): Effect.Effect<Array<MessageAttachment>, ChannelError> => {
        const { contentType, name } = attachment
        const url = addressOf(attachment)
        if (url === undefined) return Effect.succeed([])
        // A pasted picture comes as `image/*`.
        const file: MessageAttachment = isPicture(attachment)
          ? { kind: "image", name: name, mimeType: contentType === "image/*" ? "image/png" : contentType }
          : { kind: "file", name: name }
        // Our token goes only to the connector's own attachments. Any other address holds its own, so it is a secret.
        const attachments = URL.parse("v3/attachments/", activity.serviceUrl.replace(/\/?$/, "/"))?.href
        const href = URL.parse(url)?.href
        if (attachments && href?.startsWith(attachments)) return Effect.succeed([{ ...file, ref: href }])
        const ref = `link/${activity.conversation.id}/${activity.id}/${index}`
        return Effect.as(secrets.set(ref, url, linkLastsMs), [{ ...file, ref }])
      }
    )

  return {
    normalize: Effect.fnUntraced(function* (raw, account) {
      if (!isOfInterest(raw)) return undefined
      const activity = yield* readActivity(raw)
      const { type, id, from, replyToId } = activity
      const target = targetOf(activity)
      // An edit has its message's own id.
      const eventId = [type, target.id, id, activity.timestamp].join(" ")
      const sender = {
        id: from.aadObjectId || from.id,
        name: from.name,
        isBot: from.role === "bot" || from.id.startsWith("28:"),
        isSelf: from.id === account.id
      }
      if (type === "messageDelete") return { _tag: "Deletion", id, target }
      if (type === "installationUpdate")
        return activity.action?.startsWith("remove") ? { _tag: "BotRemoved", eventId, target } : undefined
      if (type === "messageReaction") {
        const [added, removed] = [activity.reactionsAdded, activity.reactionsRemoved].map((reactions) =>
          reactions?.map((reaction) => emojiOf(reaction.type))
        )
        return replyToId ? { _tag: "Reaction", id: replyToId, eventId, target, sender, added, removed } : undefined
      }
      const envelope = { id, target, sender, timestamp: Date.parse(activity.timestamp ?? "") || undefined }
      const press = readPress(activity.value)
      if (press) return { ...envelope, ...pressOf(press.command) }
      const files = (yield* filesOf(activity)).flat()
      const others = activity.attachments?.filter((each) => addressOf(each) === undefined) ?? []
      const message = { ...envelope, attachments: files.length > 0 ? files : undefined, ...wordsOf(activity, others) }
      return type === "messageUpdate" ? { ...message, _tag: "Edit", eventId, timestamp: undefined } : message
    }),
    download: Effect.fnUntraced(function* ({ ref = "" }, maxBytes) {
      if (!ref.startsWith("link/")) return yield* download(http, { url: ref, token, maxBytes })
      const url = yield* secrets.get(ref)
      if (url === undefined)
        return yield* new ChannelError({ kind: "not_found", message: "The file's link has expired" })
      return yield* downloadPublic(http, url, maxBytes)
    })
  }
}
