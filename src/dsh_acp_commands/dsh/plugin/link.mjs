// JSON-RPC on stdio. Feed events and results leave in the order in which they happened.

/** An error whose `kind` the Python side tells apart. */
export const refusal = (kind, message) => Object.assign(new Error(message), { name: kind })

export const describe = (error) =>
  [error?.message ?? String(error), ...(error?.cause ? [describe(error.cause)] : [])].join(': ')

const wellFormed = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value)

export function openLink(methods) {
  const { stdin, stdout, stderr } = process
  // stdout is shared with every plugin of the user's.
  const writeFrame = stdout.write.bind(stdout)
  stdout.write = stderr.write.bind(stderr)
  stdout.on('error', () => {})
  stderr.on('error', () => {})
  let waiting = []
  let written = Promise.resolve()

  function write(message) {
    const frame = `\n${JSON.stringify({ jsonrpc: '2.0', ...message }, wellFormed)}\n`
    written = new Promise((resolve) => writeFrame(frame, resolve))
  }

  function flush() {
    const batch = waiting
    waiting = []
    const events = batch.map(([id, event]) => [id, typeof event === 'function' ? event() : event])
    if (events.length > 0) write({ method: 'feed', params: events.filter(([, event]) => event) })
  }

  /** Queue an event, or a function that makes one. Deltas of one tick are joined; none waits for a later tick. */
  function emit(threadId, event) {
    const [lastId, last] = waiting.at(-1) ?? []
    if (event.type === 'delta' && last?.type === 'delta' && lastId === threadId && last.kind === event.kind) {
      last.text += event.text
    } else if (waiting.push([threadId, event]) === 1) process.nextTick(flush)
  }

  async function serve(line) {
    const { id, method, params } = JSON.parse(line)
    if (id === undefined) return
    let outcome
    try {
      outcome = { result: (await methods[method](params)) ?? null }
    } catch (error) {
      outcome = { error: { code: 1, message: describe(error), data: error?.name } }
    }
    flush()
    write({ id, ...outcome })
  }

  // Not readline: it also ends a line at U+2028, which JSON leaves unescaped.
  function listen() {
    let partial = ''
    stdin.setEncoding('utf8').on('data', (chunk) => {
      const lines = chunk.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop()
      for (const line of lines) serve(line).catch(console.error)
    })
  }

  return { emit, listen, drained: () => written }
}
