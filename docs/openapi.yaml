openapi: 3.0.3
info:
  title: Cutcard game socket
  version: "2"
  description: |
    HTTP/1.1 on a Unix socket. The kernel's peer credentials name the client.
    Revealed hands are under /v1, and face-down hands under /v2.
    protocol.md gives the rules. In requests an empty body is {} and null is
    absent. Later releases may add members to replies.
servers:
  - url: /
    description: Any host name does, as in curl --unix-socket /run/cutcard/game.sock http://cutcard/v1/key
paths:
  /v1/tables/{table}/hands/{hand}/commit:
    parameters: &hand
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/hand"
    post:
      operationId: commit
      summary: Fix a hand's seed and game
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/CommitRequest"}}}
      responses:
        "200":
          description: The commitment.
          content: {application/json: {schema: {$ref: "#/components/schemas/CommitReply"}}}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/tables/{table}/hands/{hand}/deal:
    parameters: *hand
    post:
      operationId: deal
      summary: Log the seats, and get the deck
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/DealRequest"}}}
      responses: &deck
        "200":
          description: The deck, which is secret until the reveal.
          content: {application/json: {schema: {$ref: "#/components/schemas/DealReply"}}}
        default: *error
    get:
      operationId: getDeal
      summary: Get the deck again; only for a client that may play the table
      responses: *deck
  /v1/tables/{table}/hands/{hand}/reveal:
    parameters: *hand
    post:
      operationId: reveal
      summary: Close a hand, and make its seed public
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/RevealRequest"}}}
      responses:
        "200":
          description: The seeds.
          content: {application/json: {schema: {$ref: "#/components/schemas/RevealReply"}}}
        default: *error
  /v1/tables/{table}/hands/{hand}:
    parameters: *hand
    get:
      operationId: getHand
      summary: Get the hand file, on one checkpoint
      responses:
        "200":
          description: The receipts of the steps so far.
          content: {application/json: {schema: {$ref: "#/components/schemas/HandFile"}}}
        default: *error
  /v2/tables/{table}/hands/{hand}/commit:
    parameters: *hand
    post:
      operationId: commitFaceDown
      summary: Lock a deck, and fix the game and the seats' tickets
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/FaceDownCommitRequest"}}}
      responses: &faceDown
        "200":
          description: The step's receipt, and what it releases.
          content: {application/json: {schema: {$ref: "#/components/schemas/FaceDownReply"}}}
        default: *error
  /v2/tables/{table}/hands/{hand}/deal:
    parameters: *hand
    post:
      operationId: dealFaceDown
      summary: Cut the deck with every pledged seed, and deal the hole cards
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/FaceDownDealRequest"}}}
      responses: *faceDown
    get:
      operationId: getFaceDownDeal
      summary: Get the deal's reply again; only for a client that may play the table
      responses: *faceDown
  /v2/tables/{table}/hands/{hand}/draws/{draw}:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/hand"
      - {name: draw, in: path, required: true, schema: {type: integer, minimum: 1}}
    post:
      operationId: draw
      summary: Take some moves, all or none
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/DrawRequest"}}}
      responses: *faceDown
    get:
      operationId: getDraw
      summary: Get the draw's reply again; only for a client that may play the table
      responses: *faceDown
  /v2/tables/{table}/hands/{hand}/close:
    parameters: *hand
    post:
      operationId: close
      summary: Close a hand, and log its escrow
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/CloseRequest"}}}
      responses: *faceDown
  /v2/tables/{table}/hands/{hand}:
    parameters: *hand
    get:
      operationId: getFaceDownHand
      summary: Get the hand file, on one checkpoint
      responses:
        "200":
          description: The records so far. The table's own client also gets locks and cards, while the seed is kept.
          content: {application/json: {schema: {$ref: "#/components/schemas/FaceDownFile"}}}
        default: *error
  /v2/batch:
    post:
      operationId: batchFaceDown
      summary: Take up to 1,024 face-down steps in order, each succeeding or failing alone
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ops: {type: array, nullable: true, maxItems: 1024, items: {$ref: "#/components/schemas/FaceDownOp"}}
      responses:
        "200":
          description: Each op's reply or error, in order.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      oneOf:
                        - $ref: "#/components/schemas/FaceDownReply"
                        - $ref: "#/components/schemas/Error"
        default: *error
  /v1/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      operationId: getTable
      summary: See where a table stands
      responses:
        "200":
          description: The table.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: *error
  /v1/tables:
    get:
      operationId: listTables
      summary: List tables in byte order of name
      parameters:
        - {name: open, in: query, description: Only tables with an open hand., schema: {type: boolean, default: false}}
        - {name: after, in: query, description: The previous page's next., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
      responses:
        "200":
          description: One page. The last has no next.
          content:
            application/json:
              schema:
                type: object
                required: [tables]
                properties:
                  tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
                  next: {$ref: "#/components/schemas/TableName"}
        default: *error
  /v1/batch:
    post:
      operationId: batch
      summary: Take up to 1,024 steps in order, each succeeding or failing alone
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ops: {type: array, nullable: true, maxItems: 1024, items: {$ref: "#/components/schemas/Op"}}
      responses:
        "200":
          description: Each op's reply or error, in order.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      oneOf:
                        - $ref: "#/components/schemas/CommitReply"
                        - $ref: "#/components/schemas/DealReply"
                        - $ref: "#/components/schemas/RevealReply"
                        - $ref: "#/components/schemas/Error"
        default: *error
  /v1/key:
    get:
      operationId: getKey
      summary: Get the log's key, to compare with the pinned one
      responses:
        "200":
          description: The origin and verifier key.
          content:
            application/json:
              schema:
                type: object
                required: [origin, vkey]
                properties: {origin: {type: string}, vkey: {type: string}}
        default: *error
  /v1/log:
    get:
      operationId: getLog
      summary: Get the log's size and minimum index
      responses: &extent
        "200":
          description: The appliance holds the records from pruned up to size.
          content:
            application/json:
              schema:
                type: object
                required: [size, pruned]
                properties:
                  size: {type: integer, format: int64}
                  pruned: {type: integer, format: int64, multipleOf: 256}
        default: *error
  /v1/log/copied:
    post:
      operationId: copied
      summary: Keep pruning from passing this client's copy of the log
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [size]
              properties: {size: {type: integer, format: int64, minimum: 0, description: How many records it holds.}}
      responses: *extent
  /log/checkpoint:
    get:
      operationId: getCheckpoint
      summary: Get the latest signed checkpoint
      responses:
        "200":
          description: A c2sp.org/tlog-checkpoint.
          content: {text/plain: {schema: {type: string}}}
        default: *error
  /log/tile/{level}/{index}:
    get:
      operationId: getTile
      summary: Get a tile or entry bundle of c2sp.org/tlog-tiles
      parameters:
        - {name: level, in: path, required: true, description: "0 to 63, or entries.", schema: {type: string}}
        - {name: index, in: path, required: true, description: "Such as 007, x001/234 or 000.p/5, with its slashes unescaped.", schema: {type: string}}
      responses:
        "200":
          description: Hashes, or length-prefixed records.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: *error
components:
  parameters:
    table: {name: table, in: path, required: true, schema: {$ref: "#/components/schemas/TableName"}}
    hand: {name: hand, in: path, required: true, schema: {$ref: "#/components/schemas/HandNumber"}}
  responses:
    Error:
      description: |
        400 bad_request, 403 forbidden, 404 not_found, 409 out_of_order or conflict,
        410 archived, 413 too_large, 429 overloaded, 503 unavailable. Only after a 503 may the step
        have been logged: send the same request again.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    TableName: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$"}
    HandNumber: {type: integer, format: int64, minimum: 1, maximum: 9007199254740991}
    Hex: {type: string, pattern: "^[0-9a-f]{64}$"}
    Cards: {type: array, items: {type: string, pattern: "^[2-9TJQKA][cdhs]$"}}
    CommitRequest:
      type: object
      additionalProperties: false
      properties:
        deck: &deckName {type: string, nullable: true, enum: [standard, spanish, short, null], description: The default is standard.}
        decks: &decks {type: integer, nullable: true, minimum: 1, maximum: 8, description: The default is 1. Only a shoe takes more.}
        layout: &layout {type: string, nullable: true, enum: [holdem, omaha, shoe, null], description: The default is holdem.}
        context: &context {type: string, nullable: true, pattern: "^[0-9a-fA-F]{64}$", description: A hash of the game server's choosing.}
    DealRequest:
      type: object
      additionalProperties: false
      properties:
        seats: &seats
          type: array
          nullable: true
          description: The players dealt in, clockwise from the small blind.
          items:
            type: object
            nullable: true
            additionalProperties: false
            properties:
              seed: {type: string, nullable: true, minLength: 1, maxLength: 256, description: 1 to 256 bytes of UTF-8.}
        context: *context
    RevealRequest:
      type: object
      additionalProperties: false
      properties:
        void: &void {type: string, nullable: true, pattern: "^[a-z0-9-]{1,32}$", description: Why the hand was not played. Not admin.}
        context: *context
    Op:
      type: object
      description: A step, with only the members that its own route takes.
      additionalProperties: false
      required: [op, table, hand]
      properties:
        op: {type: string, enum: [commit, deal, reveal]}
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        deck: *deckName
        decks: *decks
        layout: *layout
        seats: *seats
        void: *void
        context: *context
    FaceDownCommitRequest:
      type: object
      additionalProperties: false
      properties:
        deck: &anyDeck {type: string, nullable: true, enum: [standard, spanish, short, numbers, null], description: The default is standard.}
        decks: &anyDecks {type: integer, nullable: true, minimum: 1, maximum: 8, description: The default is 1. Not for numbers.}
        size: &size {type: integer, nullable: true, minimum: 2, maximum: 512, description: "Only for numbers, which needs it."}
        jokers: &jokers {type: integer, nullable: true, minimum: 0, maximum: 16, description: The default is 0.}
        layout: &anyLayout {type: string, nullable: true, enum: [flop, free, null], description: The default is flop.}
        hole: &hole {type: integer, nullable: true, minimum: 0, maximum: 512, description: "The default is 2, or 0 for free."}
        ref: &ref {type: string, nullable: true, pattern: "^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$", description: The game's own name for the hand.}
        seats:
          type: array
          nullable: true
          maxItems: 64
          items:
            type: object
            nullable: true
            additionalProperties: false
            properties:
              pledge: &bytes {type: string, nullable: true, pattern: "^[0-9a-fA-F]{64}$"}
              key: *bytes
        context: *context
    FaceDownDealRequest:
      type: object
      additionalProperties: false
      properties:
        seats:
          type: array
          nullable: true
          description: One for each seat of the commit, with a seed if and only if it gave a pledge.
          items: {type: object, nullable: true, additionalProperties: false, properties: {seed: *bytes}}
        context: *context
    DrawRequest:
      type: object
      additionalProperties: false
      required: [moves]
      properties:
        moves: &moves
          type: array
          minItems: 1
          maxItems: 64
          items:
            type: object
            additionalProperties: false
            required: [move, count]
            properties:
              move: {type: string, enum: [up, down, show]}
              count: {type: integer, minimum: 1}
              seat: {type: integer, nullable: true, minimum: -1, description: "Only for down, which needs it. -1 is nobody."}
              position: {type: integer, nullable: true, minimum: 0, description: "Only for show, which needs it."}
        context: *context
    CloseRequest:
      type: object
      additionalProperties: false
      properties:
        void: *void
        missing: &missing
          type: array
          nullable: true
          description: With void, before a deal. The seats whose pledged seeds did not come, in rising order.
          items: {type: integer, minimum: 0}
        context: *context
    FaceDownOp:
      type: object
      description: A step, with only the members that its own route takes. A draw needs its number.
      additionalProperties: false
      required: [op, table, hand]
      properties:
        op: {type: string, enum: [commit, deal, draw, close]}
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        draw: {type: integer, nullable: true, minimum: 1}
        deck: *anyDeck
        decks: *anyDecks
        size: *size
        jokers: *jokers
        layout: *anyLayout
        hole: *hole
        ref: *ref
        seats:
          type: array
          nullable: true
          items: {type: object, nullable: true, additionalProperties: false, properties: {pledge: *bytes, key: *bytes, seed: *bytes}}
        moves: *moves
        void: *void
        missing: *missing
        context: *context
    Openings:
      type: array
      items:
        type: object
        required: [position, piece, salt, card]
        properties:
          position: {type: integer}
          piece: {type: integer}
          salt: {$ref: "#/components/schemas/Hex"}
          card: {type: string, description: "Such as As, joker or 17."}
    FaceDownReply:
      type: object
      description: Once the table's next hand has closed, a repeat has only the required members.
      required: [table, hand, receipt]
      properties:
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        locks: {type: string, format: byte, description: Of a commit.}
        draw: {type: integer, description: "Of a draw, which also has the cards that it turned face up."}
        cards: {$ref: "#/components/schemas/Openings"}
        seats:
          type: array
          description: Of a deal or a draw. A seat that got cards has an envelope, or the cards if it has no key.
          items:
            type: object
            properties:
              envelope: {type: string, format: byte}
              cards: {$ref: "#/components/schemas/Openings"}
        outcome: {type: string, enum: [played, voided, unused], description: Of a close.}
        receipt: {$ref: "#/components/schemas/Receipt"}
    FaceDownFile:
      type: object
      required: [commit]
      properties:
        commit: {$ref: "#/components/schemas/Receipt"}
        steps: {type: array, items: {type: string}, description: The records after the commit.}
        proof: {type: string, description: A c2sp.org/tlog-proof of the last step.}
        locks: {type: string, format: byte}
        cards: {$ref: "#/components/schemas/Openings"}
    Receipt:
      type: object
      required: [record, proof]
      properties:
        record: {type: string}
        proof: {type: string, description: A c2sp.org/tlog-proof.}
    CommitReply:
      type: object
      required: [table, hand, seed_hash, receipt]
      properties:
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        seed_hash: {$ref: "#/components/schemas/Hex"}
        receipt: {$ref: "#/components/schemas/Receipt"}
    DealReply:
      type: object
      description: cards is the whole deck in dealing order. Only poker has seats and board.
      required: [table, hand, deck_seed, cards, receipt]
      properties:
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        deck_seed: {$ref: "#/components/schemas/Hex"}
        cards: {$ref: "#/components/schemas/Cards"}
        seats: {type: array, items: {$ref: "#/components/schemas/Cards"}}
        board: {$ref: "#/components/schemas/Cards"}
        receipt: {$ref: "#/components/schemas/Receipt"}
    RevealReply:
      type: object
      required: [table, hand, outcome, server_seed, prev_seed, receipt]
      properties:
        table: {$ref: "#/components/schemas/TableName"}
        hand: {$ref: "#/components/schemas/HandNumber"}
        outcome: {type: string, enum: [played, voided, unused]}
        server_seed: {$ref: "#/components/schemas/Hex"}
        prev_seed: {$ref: "#/components/schemas/Hex"}
        receipt: {$ref: "#/components/schemas/Receipt"}
    HandFile:
      type: object
      required: [commit]
      properties:
        commit: {$ref: "#/components/schemas/Receipt"}
        deal: {$ref: "#/components/schemas/Receipt"}
        reveal: {$ref: "#/components/schemas/Receipt"}
    Table:
      type: object
      required: [table, next_hand, open]
      properties:
        table: {$ref: "#/components/schemas/TableName"}
        face_down: {type: boolean, description: Left out for a table of revealed hands.}
        next_hand: {$ref: "#/components/schemas/HandNumber"}
        open:
          type: array
          maxItems: 2
          items:
            type: object
            required: [hand, state]
            properties:
              hand: {$ref: "#/components/schemas/HandNumber"}
              state: {type: string, enum: [committed, dealt]}
              draws: {type: integer, description: How many a face-down hand has taken.}
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {type: string, enum: [bad_request, forbidden, not_found, out_of_order, conflict, archived, too_large, overloaded, unavailable]}
            message: {type: string, minLength: 1}
