// Notices a reply or a thought that only repeats itself.
//
// It looks at the latest 7,500 characters. They are a loop if all that follows their first third is already in that
// third: letter for letter, or sentence for sentence in any order. A table or a list has something new in each row.
const WINDOW = 7500
const HEAD = WINDOW / 3
const LOOK_EVERY = 1000
const LONGEST_SENTENCES = 600
// A full stop after a digit only numbers an item.
const SENTENCE_END = /\n|(?<=\D[.!?]) |(?<=[。！？])/

function isLoop(/** @type {string} */ text) {
  const tail = text.slice(HEAD)
  if (text.indexOf(tail) < HEAD) return true
  // Nearly every look ends here, at a fraction of the cost.
  const latest = tail.slice(-LONGEST_SENTENCES).split(SENTENCE_END).slice(1, -1)
  if (latest.length === 0 || latest.some((each) => text.indexOf(each) >= HEAD)) return false
  const known = new Set(text.slice(0, HEAD).split(SENTENCE_END))
  const sentences = tail.split(SENTENCE_END).slice(1, -1)
  // The rows of a table of ticks can all be among its first few.
  return sentences.length > 2 && sentences.every((each) => known.has(each) && !each.startsWith('|'))
}

export class LoopFinder {
  #latest = ''
  #unseen = 0

  /** Returns whether the text, with this piece at its end, has become a loop. */
  add(/** @type {string} */ piece) {
    this.#latest += piece
    this.#unseen += piece.length
    if (this.#unseen < LOOK_EVERY || this.#latest.length < WINDOW) return false
    this.#unseen = 0
    this.#latest = this.#latest.slice(-WINDOW)
    return isLoop(this.#latest)
  }
}
