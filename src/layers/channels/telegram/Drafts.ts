/** Streams an answer as a draft, which has a Stop button: https://core.telegram.org/bots/api#sendmessagedraft */
import * as Effect from "effect/Effect"
import type { NativeStream, RenderedMessageUnit, UnitContext } from "../../../channel-message.js"
import { type BotApi, Done } from "./BotApi.js"
import { addressOf } from "./Outbound.js"
import { isRich, textParams } from "./Text.js"

/** Any number but zero that fits in 31 bits. */
const draftIdFor = ({ idempotencyKey }: UnitContext) => 1 + Number.parseInt(idempotencyKey.slice(0, 7), 16)

/** A draft is no message. It goes when the bot next posts, or else by itself, so there is nothing to end or remove. */
export const drafts = (api: BotApi): NativeStream => {
  const show = ({ message }: UnitContext, { payload }: RenderedMessageUnit, draft_id: number) =>
    api.call(
      isRich(payload) ? "sendRichMessageDraft" : "sendMessageDraft",
      { ...addressOf(message.target), ...textParams(payload), draft_id, can_stop: true },
      Done
    )
  return {
    supports: ({ target }) => target.kind === "direct",
    showsStatus: true,
    vanishesAfterMs: 30_000,
    begin: (ctx, unit) =>
      Effect.as(show(ctx, unit, draftIdFor(ctx)), { platformMessageId: `draft:${draftIdFor(ctx)}` }),
    update: (ctx, part, unit) =>
      Effect.as(show(ctx, unit, Number(part.platformMessageId?.replace("draft:", ""))), part),
    cancel: () => Effect.void
  }
}
