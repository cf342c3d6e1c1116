// dsh logs a reply only once it is whole. Zed on Windows ends us and dsh at one stroke, so we log its text as it comes.
import { appendRecord, recordIn } from './records.mjs'

/** @import { Logged } from '../services.mjs' */

const SAVE_MS = 1000

/** One reply's text. Most replies end before the first record is due. */
export function textSaver(session) {
  let [unsaved, timer] = ['', undefined]
  function save() {
    appendRecord(session, 'streamed', { text: unsaved })
    ;[unsaved, timer] = ['', undefined]
  }
  return {
    add(text) {
      unsaved += text
      timer ??= setTimeout(save, SAVE_MS).unref()
    },
    end: () => clearTimeout(timer),
  }
}

/** Folds a log into the text that was streaming at its end. */
export function stillStreaming(text, /** @type {Logged} */ event) {
  const isSuperseded = ['assistant/message', 'assistant/attempt', 'user/message', 'turn/start'].includes(event.type)
  return isSuperseded ? '' : text + (recordIn(event, 'streamed')?.text ?? '')
}
