import assert from "node:assert/strict"
import { type Checks, newWord, type Trial } from "../Trial.js"

/** The numbers of buttons at which platforms change their layout, up to the most that a question has. */
const counts = [1, 3, 4, 6, 10]

/** Labels as long as a question's, which differ only at their ends. */
const labelAt = (index: number) => `${"Deploy the whole release to region".padEnd(38, ".")} ${index}`

const offerChoice = async (trial: Trial, count: number) => {
  const [word, last] = [newWord(), trial.question()]
  const buttons = Array.from({ length: count }, (_, index) => ({
    label: labelAt(index),
    command: index === count - 1 ? last.word : `/answer ABC234 ${index + 1}`
  }))
  await trial.send(word, { body: { text: word, buttons } })
  trial.assertNoRefusals()
  const shown = await trial.once(word)
  const lastLabel = shown.buttons?.at(-1)
  // A platform that cannot show them all may show none.
  if (lastLabel === undefined) return
  assert.equal(new Set(shown.buttons).size, count, `Of ${count} buttons, some are missing or look alike`)
  if (!trial.hasInbound) return
  await trial.needs("press", "buttons")(trial.chat, shown, lastLabel)
  await trial.answered(last)
}

export const buttons: Checks = ({ capabilities, inbound }) => [
  inbound &&
    capabilities.buttons && {
      name: "buttons show, and pressing one is the same as typing its command",
      run: async (trial) => {
        const press = trial.needs("press", "buttons")
        const [word, yes, no] = [newWord(), trial.question(), trial.question()]
        const buttons = [
          { label: "Yes", command: yes.word },
          { label: "No", command: no.word }
        ]
        await trial.send(word, { body: { text: word, buttons } })
        const shown = await trial.once(word)
        assert.deepEqual(shown.buttons, ["Yes", "No"], "The buttons are not on screen")
        await press(trial.chat, shown, "Yes")
        assert.equal((await trial.answered(yes)).sender?.id, trial.platform.userId, "The press has the wrong sender")
      }
    },
  capabilities.buttons && {
    name: "up to ten buttons with long labels can all be told apart, or else the text goes without them",
    run: async (trial) => {
      for (const count of counts) await offerChoice(trial, count)
    }
  },
  capabilities.buttons &&
    capabilities.live?.edit && {
      name: "an edit takes a message's buttons away, and shows the new text",
      run: async (trial) => {
        const [before, after] = [newWord(), newWord()]
        const buttons = [{ label: "Approve", command: "/approve ABC234" }]
        const receipt = await trial.send(before, { body: { text: before, buttons } })
        const asked = await trial.once(before)
        assert.deepEqual(asked.buttons, ["Approve"], "The buttons are not on screen")
        await trial.edit(receipt, after)
        const edited = await trial.once(after)
        assert.equal(edited.id, asked.id, "The new text is in another message")
        assert.deepEqual(edited.buttons ?? [], [], "The buttons are still there")
        assert.deepEqual(await trial.copies(before), [], "The old text is still there")
        trial.assertNoRefusals()
      }
    }
]
