// A command's output as a terminal would leave it: no colour codes, and each redrawn line as it was last drawn.
import { stripVTControlCharacters } from 'node:util'

const NEEDS_A_SCREEN = /[\x1b\r\b]/
const PIECE = /\x1b\[(\d*)(?:;\d*)*([A-GJK])|[\r\n\b]/g
const WIDEST_JUMP = 1000

class Screen {
  /** @type {string[]} */
  lines = ['']
  row = 0
  column = 0

  write(/** @type {string} */ text) {
    if (!text) return
    const line = this.lines[this.row].padEnd(this.column)
    const isAtTheEnd = line.length === this.column
    this.lines[this.row] = isAtTheEnd ? line + text : line.slice(0, this.column) + text + line.slice(this.column + text.length)
    this.column += text.length
  }

  /** It goes no further down than one line below the last. */
  moveTo(row, column = this.column) {
    this.row = Math.min(Math.max(row, 0), this.lines.length)
    this.column = Math.max(column, 0)
    this.lines[this.row] ??= ''
  }

  eraseInLine(part) {
    const line = this.lines[this.row]
    if (part === 0) this.lines[this.row] = line.slice(0, this.column)
    else this.lines[this.row] = part === 1 ? ' '.repeat(this.column) + line.slice(this.column) : ''
  }

  /** What a cleared screen held is still in the terminal's history. */
  eraseInScreen(part) {
    if (part !== 0) return this.moveTo(this.lines.length, 0)
    this.eraseInLine(0)
    this.lines.length = this.row + 1
  }

  obey(/** @type {string} */ code, /** @type {number} */ number) {
    const { row, column } = this
    const count = Math.min(number || 1, WIDEST_JUMP)
    if (code === '\n') this.moveTo(row + 1, 0)
    else if (code === '\r') this.moveTo(row, 0)
    else if (code === '\b' || code === 'D') this.moveTo(row, column - count)
    else if (code === 'A' || code === 'F') this.moveTo(row - count, code === 'F' ? 0 : column)
    else if (code === 'B' || code === 'E') this.moveTo(row + count, code === 'E' ? 0 : column)
    else if (code === 'C') this.moveTo(row, column + count)
    else if (code === 'G') this.moveTo(row, count - 1)
    else if (code === 'K') this.eraseInLine(number)
    else this.eraseInScreen(number)
  }
}

export function asTerminalLeavesIt(/** @type {string} */ text) {
  if (!NEEDS_A_SCREEN.test(text)) return text
  const screen = new Screen()
  const write = (piece) => screen.write(stripVTControlCharacters(piece).replaceAll('\0', ''))
  let done = 0
  for (const { 0: whole, 1: number, 2: letter, index } of text.matchAll(PIECE)) {
    write(text.slice(done, index))
    screen.obey(letter ?? whole, Number(number ?? 0))
    done = index + whole.length
  }
  write(text.slice(done))
  return screen.lines.join('\n')
}

/** Redrawing can cover a part of a secret, and a colour code can split one. So it is looked for before and after. */
export function asShown(/** @type {string} */ text, /** @type {(text: string) => string} */ withoutSecrets) {
  return withoutSecrets(NEEDS_A_SCREEN.test(text) ? asTerminalLeavesIt(withoutSecrets(text)) : text)
}
