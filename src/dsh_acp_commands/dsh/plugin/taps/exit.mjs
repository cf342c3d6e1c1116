// An editor kills the Python side without warning. dsh would then exit at once, and lose a reply that is streaming.
import { atMost } from '../link/waiting.mjs'

const LAST_CLOSE_MS = 2000

export function tapExit({ closeAll }) {
  const exits = process.stdin.listeners('end')
  if (exits.length === 0) throw new Error('dsh does not exit at the end of its input')
  process.stdin.removeAllListeners('end').once('end', async () => {
    await atMost(LAST_CLOSE_MS, closeAll())
    for (const exit of exits) exit.call(process.stdin)
  })
}
