# Both rows would read our stdin. `acp-commands` is the row of the patched bridges that some profiles mount.
- {id: acp, disabled: true}
- {id: acp-commands, disabled: true}
- insert:
    # dsh exits when a row with this id fails to load. Under any other id it would hang.
    - {id: sdk-jsonrpc-server, name: ./plugin/index.mjs, inject: [acpAppStartup]}
