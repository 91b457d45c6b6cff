import type { ChannelDefinition } from "../../../channel-message.js"
import { terminalOn } from "./Streams.js"

/** The process's own standard input and output. */
export const terminal: ChannelDefinition<object> = terminalOn({
  get input() {
    return process.stdin
  },
  output: process.stdout
})

export default terminal
