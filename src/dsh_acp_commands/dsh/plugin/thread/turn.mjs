// Keeps a thread's record of the turn that is under way.
import { onThreadLogged } from '../live/threads.mjs'

export function watch() {
  onThreadLogged(({ turn, model }, { type, seq, data }) => {
    if (type === 'turn/start') {
      Object.assign(turn, { start: seq, isOpen: true })
      model.ofLastTurn = model.picked
    }
    if (type === 'user/message' && data.source.kind === 'user') turn.isUsers = true
    if (type === 'turn/end') Object.assign(turn, { isOpen: false, isUsers: false, awaitsUser: false })
  })
}
