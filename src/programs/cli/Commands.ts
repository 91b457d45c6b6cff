/** Every command but `serve`, which starts sooner without them. */
import { chat } from "./Chat.js"
import { doctor } from "./Doctor.js"
import { inbox } from "./Inbox.js"
import { init } from "./Init.js"
import { outbox } from "./Outbox.js"
import { pairing } from "./Pairing.js"
import { send } from "./Send.js"
import { state } from "./StateCopy.js"
import { status } from "./Status.js"

export const commands = [init, doctor, chat, send, status, outbox, inbox, pairing, state] as const
