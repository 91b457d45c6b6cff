/** The `classify` and `preflight` of a platform with buttons, and with kinds of message that cannot be read. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { InboundMessage } from "../../../schema/Message.js"
import type { MessageReceiveAdapter } from "../../../services/Adapter.js"
import { refuseUnreadable } from "./Unreadable.js"

/** The fields that make a message a press of a button. With no `command`, the button has expired. */
export const pressOf = (command: string | undefined): Pick<InboundMessage, "body" | "mentioned" | "raw"> => ({
  body: command === undefined ? undefined : { text: command },
  mentioned: true,
  raw: { isPress: true }
})

/** Classes what `pressOf` made as an action, and refuses with a notice whatever has neither words nor a file. */
export const pressesAndNotices: Pick<MessageReceiveAdapter<unknown>, "classify" | "preflight"> = {
  classify: ({ raw }) => ({ kind: Predicate.hasProperty(raw, "isPress") ? "action" : "message" }),
  preflight: (message, { kind }) =>
    kind === "action" && message.body === undefined
      ? Effect.succeed({ kind: "refuse", notice: "That button has expired." })
      : refuseUnreadable(message)
}
