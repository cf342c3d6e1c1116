// A command's output as a terminal would leave it: no colour codes, and only the last frame of a progress bar.
import { stripVTControlCharacters } from 'node:util'

const TO_FIRST_COLUMN = /\x1b\[[01]?G/g
const CURSOR_UP = /\x1b\[(\d*)[AF]/g

export function asTerminalLeavesIt(/** @type {string} */ text) {
  if (!/[\x1b\r\b]/.test(text)) return text
  const lines = []
  for (const written of text.replace(TO_FIRST_COLUMN, '\r').split('\n')) {
    const up = [...written.matchAll(CURSOR_UP)].reduce((sum, [, count]) => sum + Number(count || 1), 0)
    lines.length -= Math.min(up, lines.length)
    const frames = written.split('\r').map((frame) => stripVTControlCharacters(frame))
    const characters = []
    for (const character of frames.findLast((frame) => frame.trim()) ?? '') {
      if (character === '\b') characters.pop()
      else characters.push(character)
    }
    lines.push(characters.join(''))
  }
  return lines.join('\n')
}
