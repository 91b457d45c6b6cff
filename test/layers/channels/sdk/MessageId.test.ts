import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { feishu } from "postrider/channels/feishu"
import { googleChat } from "postrider/channels/google-chat"
import { openAdapter } from "../../../support/Adapter.js"
import { FakeFeishu } from "../../../support/FakeFeishu.js"
import { FakeGoogleChat } from "../../../support/FakeGoogleChat.js"
import { serve } from "../../../support/Serve.js"

it.scopedLive("a part with no id is not deleted at the address of the whole collection", () =>
  Effect.gen(function* () {
    const [lark, google] = [yield* serve(new FakeFeishu()), yield* serve(new FakeGoogleChat())]
    for (const channel of [feishu(lark.settings), googleChat(google.settings())]) {
      const { adapter, context } = yield* openAdapter(channel)
      const removal = adapter.send.delete!(context({ target: { kind: "group", id: "room" } }), {
        kind: "text",
        index: 0
      })
      expect(yield* Effect.flip(removal)).toMatchObject({ kind: "not_found", message: "The receipt has no message id" })
    }
    expect([...lark.requests, ...google.requests].filter(({ method }) => method === "DELETE")).toEqual([])
  })
)
