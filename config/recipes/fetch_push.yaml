# Push a block to a goal on the table. It must still be there at the last step.
environment: {id: FetchPush-v4}
steps: 300000
