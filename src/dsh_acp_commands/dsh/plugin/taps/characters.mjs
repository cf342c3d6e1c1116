// dsh decodes each poll of a command's output alone, which ruins a character that is split between two.
import { importPackage, insist } from '../services.mjs'

/** How many bytes at the end begin a character and do not finish it. */
function unfinished(chunks) {
  const tail = Buffer.concat(chunks.slice(-3).map((chunk) => chunk.subarray(-3))).subarray(-3)
  const lead = tail.findLastIndex((byte) => byte < 0x80 || byte >= 0xc0)
  const needed = tail[lead] >= 0xf0 ? 4 : tail[lead] >= 0xe0 ? 3 : tail[lead] >= 0xc0 ? 2 : 0
  return tail.length - lead < needed ? tail.length - lead : 0
}

export async function tapCharacters() {
  const output = await importPackage('dsh-subprocess-local/output')
  const { prototype } = insist('output', output, ['OutputCollector.prototype.readFrom']).OutputCollector
  const { readFrom } = prototype
  prototype.readFrom = function (offset) {
    const read = readFrom.call(this, offset)
    const held = read.text.endsWith('\ufffd') ? unfinished(this.chunks ?? []) : 0
    return held ? { ...read, text: read.text.slice(0, -1), nextOffset: read.nextOffset - held } : read
  }
}
