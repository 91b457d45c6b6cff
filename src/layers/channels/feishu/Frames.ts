/** The socket's protobuf frames, as the `pbbp2.Frame` of Feishu's own clients defines them. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type ConfigError, optionalDependency } from "../../../channel-message.js"

const Field = { seqId: 1, logId: 2, service: 3, method: 4, header: 5, payload: 8 }

export interface Frame {
  readonly headers: ReadonlyMap<string, string>
  readonly payload: Uint8Array
  /** The frame's other fields, untouched: an acknowledgement repeats them, and two have 64 bits. */
  readonly envelope: Uint8Array
}

export interface Frames {
  /** Undefined for bytes that are no frame. */
  readonly read: (bytes: Uint8Array) => Frame | undefined
  readonly ping: (service: number) => Uint8Array
  readonly acknowledge: (frame: Frame) => Uint8Array
}

export const loadFrames: Effect.Effect<Frames, ConfigError> = Effect.map(
  optionalDependency({ name: "pbf", range: "^5.2.1" }, () => import("pbf")),
  ({ PbfReader, PbfWriter }): Frames => {
    const decode = (bytes: Uint8Array): Frame => {
      const reader = new PbfReader(bytes)
      const headers = new Map<string, string>()
      let payload: Uint8Array = new Uint8Array()
      let envelope = bytes
      for (let start = 0, field = reader.nextField(); field !== 0; start = reader.pos, field = reader.nextField()) {
        if (field === Field.payload) {
          payload = reader.readBytes()
          envelope = Buffer.concat([bytes.subarray(0, start), bytes.subarray(reader.pos)])
        } else if (field === Field.header) {
          const pair = reader.readMessage(
            (tag, found) => found.set(tag, reader.readString()),
            new Map<number, string>()
          )
          headers.set(pair.get(1) ?? "", pair.get(2) ?? "")
        } else reader.skip(reader.type)
      }
      return { headers, payload, envelope }
    }

    return {
      read: (bytes) => Option.getOrUndefined(Option.liftThrowable(decode)(bytes)),
      ping: (service) => {
        const [frame, header] = [new PbfWriter(), new PbfWriter()]
        header.writeStringField(1, "type")
        header.writeStringField(2, "ping")
        for (const field of [Field.seqId, Field.logId, Field.method]) frame.writeVarintField(field, 0)
        frame.writeVarintField(Field.service, service)
        frame.writeBytesField(Field.header, header.finish())
        return frame.finish()
      },
      acknowledge: ({ envelope }) => {
        const answer = new PbfWriter()
        answer.writeStringField(Field.payload, '{"code":200}')
        return Buffer.concat([envelope, answer.finish()])
      }
    }
  }
)
