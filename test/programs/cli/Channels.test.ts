import { Effect } from "effect"
import { ChannelError } from "postrider/channel-message"
import { expect, it } from "vitest"
import { doctorOn } from "../../support/Doctor.js"
import { plainChannel } from "../../support/PlainChannel.js"

it("doctor reports what an adapter finds wrong with its set-up", async () => {
  const checkSetup = Effect.succeed([{ result: "failed", detail: "No subscription.", mend: "Subscribe." }])
  expect(await doctorOn(plainChannel({ checkSetup }))).toEqual([
    "ok: Signed in as bot",
    "failed: No subscription. Subscribe."
  ])
})

it("doctor only warns when the platform refuses to show the set-up", async () => {
  const checkSetup = new ChannelError({ kind: "permission", message: "Forbidden" })
  expect((await doctorOn(plainChannel({ checkSetup })))[1]).toBe("warning: Its set-up could not be checked: Forbidden")
})
