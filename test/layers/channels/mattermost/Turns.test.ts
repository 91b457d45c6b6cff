import { Effect } from "effect"
import { expect, it } from "vitest"
import { withTrial } from "../../../../src/programs/testing/conformance/Conformance.js"
import { mattermostError } from "../../../support/MattermostPosts.js"
import { mattermostFixture } from "./Fixture.js"

it.concurrent.each([
  ["becomes the answer", false],
  ["gives way to a new post once it can no longer be edited", true]
])("by default one draft post shows tool progress, and %s", async (name, isRefused) => {
  const { fake, ...platform } = await mattermostFixture()
  await withTrial(
    async () => platform,
    {},
    { name, settings: { streaming: undefined } },
    async (trial) => {
      let draft: { id: string } | undefined
      const findDraft = () =>
        (draft = fake.visible(fake.direct.id).find(({ message }) => message.includes("Read the logs")))
      const tooLate = mattermostError(400, "api.post.update_post.permissions_time_limit.app_error")
      await trial.ask((emit) =>
        Effect.gen(function* () {
          yield* emit({
            type: "tool_call",
            toolCall: { toolCallId: "1", title: "Read the logs", status: "in_progress" }
          })
          yield* trial.waitFor("the tool call to show", findDraft)
          if (isRefused) fake.failNext("/patch", tooLate, 10)
          return "The disk is full."
        })
      )
      const shown = fake.visible(fake.direct.id).map(({ id, message }) => ({ message, isDraft: id === draft?.id }))
      expect(shown).toEqual([{ message: "The disk is full.", isDraft: !isRefused }])
    }
  )
})
