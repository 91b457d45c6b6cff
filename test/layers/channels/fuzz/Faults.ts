/** What must hold of a message, whatever payload it came from. */
import { Schema } from "effect"
import { ChannelMessage } from "../../../../src/schema/Message.js"
import { placesIn } from "./Mutants.js"

const isMessage = Schema.is(ChannelMessage)
/** No payload holds these as text, so they can only come from writing a value that is none. */
const artefacts = /undefined|null|NaN|\[object |\[native code\]/
const mostGrowth = 3

/** All that is wrong with `message`, which came from `wire`. */
export const faultsOf = (message: ChannelMessage, wire: string): Array<string> => {
  // The core refuses a chat's id that is past its limit, and says so.
  const within = { ...message, target: { ...message.target, id: message.target.id.slice(0, 1024) } }
  const faults = isMessage(within) ? [] : ["it does not fit the core's schema"]
  const stored = JSON.stringify(within)
  if (!isMessage(JSON.parse(stored))) faults.push("it cannot be read again once it is stored")
  if (stored.length > mostGrowth * wire.length + 200) faults.push("it is many times the size of its payload")
  if (message.target.kind === "thread" && message.target.threadId === undefined) faults.push("its thread has no id")
  for (const { path, value } of placesIn(message)) {
    const field = path.join(".")
    if (value === "" && /(^|\.)id$|Id$/.test(field)) faults.push(`${field} is empty`)
    if (typeof value === "string" && artefacts.test(value)) faults.push(`${field} has ${artefacts.exec(value)![0]}`)
  }
  if (Number.isNaN(new Date(message.timestamp ?? 0).getTime())) faults.push("its timestamp is no date")
  return faults
}
