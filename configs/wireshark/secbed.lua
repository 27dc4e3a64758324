-- Wireshark dissectors for secbed's protocols:  wireshark -X lua_script:secbed.lua FILE.pcap
--
-- One file, so that it loads from anywhere. It keeps to what Lua 5.2 and 5.4 share.
-- Offsets count from 0, as Wireshark's do, and a span ends before its `stop`.

local NDN_PORT, CCNX_PORT, TORRENT_PORT, DTN_PORT, LTP_PORT = 6363, 9695, 6881, 4556, 1113
local MAX_NESTING = 8 -- packets within packets. A receipt with a warrant needs 3

---------------------------------------------------------------------------------------------------
-- Shared

-- Gives the protocol, a maker of its fields, and a function that marks a tree as malformed.
local function protocol(filter, title)
  local proto = Proto(filter, title)
  local expert = ProtoExpert.new(filter .. ".malformed", "Malformed", expert.group.MALFORMED, expert.severity.ERROR)
  proto.experts = { expert }
  local fields = {}
  local function field(kind, name, label, words)
    if not fields[name] then
      local abbreviation = filter .. "." .. name
      fields[name] = words and ProtoField[kind](abbreviation, label, base.DEC, words)
        or ProtoField[kind](abbreviation, label)
      proto.fields = { fields[name] }
    end
    return fields[name]
  end
  local function malformed(tree, why)
    tree:add_proto_expert_info(expert, why)
    return "[malformed]"
  end
  return proto, field, malformed
end

local function span(tvb, start, stop)
  return { tvb = tvb, start = start or 0, stop = stop or tvb:len() }
end

local function size(it) return it.stop - it.start end
local function range(it) return it.tvb(it.start, size(it)) end
local function raw(it) return size(it) > 0 and it.tvb:raw(it.start, size(it)) or "" end
local function after(it, count) return span(it.tvb, it.start + count, it.stop) end
local function byte(it, index) return index < size(it) and it.tvb(it.start + index, 1):uint() or nil end

-- A UInt64, since Lua 5.2 would round a nonce or a sequence number.
local function wide(it) return it and size(it) >= 1 and size(it) <= 8 and range(it):uint64() or nil end
local function number(it) return wide(it) and wide(it):tonumber() end

local function hex(text)
  return (text:gsub(".", function(c) return ("%02x"):format(c:byte()) end))
end

local function escaped(text)
  return (text:gsub("[^A-Za-z0-9._~-]", function(c) return ("%%%02X"):format(c:byte()) end))
end

-- Digests would push all else out of the Info column.
local function brief(uri)
  return (uri:gsub("=(" .. ("%x"):rep(8) .. ")" .. ("%x"):rep(56), "=%1..."))
end

local function joined(first, second)
  return second and first .. ", " .. second or first
end

local function find(elements, wanted)
  for _, element in ipairs(elements) do
    if element.type == wanted then return element end
  end
end

-- The TLVs of `it` as spans of their values, and whether they fill it. `header` reads a type and a length.
local function split(it, header)
  local elements, at = {}, it.start
  while at < it.stop do
    local kind, length, start = header(it.tvb, at, it.stop)
    if not kind or length > it.stop - start then return elements, false end
    elements[#elements + 1] = { tvb = it.tvb, type = kind, head = at, start = start, stop = start + length }
    at = start + length
  end
  return elements, true
end

local function whole(element) return span(element.tvb, element.head, element.stop) end

-- A grammar maps each type to a rule. A rule shows an element, and is false if the element does not fit.
-- No grammar contains itself, so only packets within packets recurse.
local function rules(field, malformed, header)
  local unknown = field("bytes", "unknown", "Unknown element")
  local rule = {}

  function rule.show(tree, it, grammar)
    local elements, complete = split(it, header)
    for _, element in ipairs(elements) do
      if not grammar[element.type] then
        tree:add(unknown, range(element)):append_text((" (type %.0f)"):format(element.type))
      elseif not grammar[element.type](tree, element) then
        malformed(tree, ("The element of type %.0f is invalid"):format(element.type))
      end
    end
    if not complete then malformed(tree, "An element is cut short") end
    return elements
  end

  function rule.bytes(name, label)
    local own = field("bytes", name, label)
    return function(tree, element)
      element.item = tree:add(own, range(element))
      return true
    end
  end

  function rule.flag(name, label)
    local own = field("bool", name, label)
    return function(tree, element) return tree:add(own, range(whole(element)), true) end
  end

  function rule.number(name, label, words)
    local own = field(words and "uint32" or "uint64", name, label, words)
    return function(tree, element)
      local value = number(element)
      if words then return value and value < 2 ^ 32 and tree:add(own, range(element), value) end
      return value and tree:add(own, range(element), wide(element))
    end
  end

  -- Milliseconds since the Unix epoch. Wireshark cannot show every 64-bit date.
  function rule.time(name, label)
    local own = field("absolute_time", name, label)
    return function(tree, element)
      local ms = number(element)
      if not ms then return false end
      if ms >= 2 ^ 31 * 1000 then return tree:add(range(element), label .. ": " .. tostring(wide(element)) .. " ms") end
      return tree:add(own, range(element), NSTime.new(math.floor(ms / 1000), math.floor(ms % 1000) * 1000000))
    end
  end

  function rule.text(name, label, read)
    local own = field("string", name, label)
    return function(tree, element)
      element.text = read(element)
      return element.text and tree:add(own, range(element), element.text)
    end
  end

  function rule.group(label, grammar)
    return function(tree, element)
      element.children = rule.show(tree:add(range(whole(element)), label), element, grammar)
      return true
    end
  end

  return rule
end

local function child(element, wanted)
  return element and element.children and find(element.children, wanted)
end

-- Shows fields of fixed width. One may have none, and takes what the others leave. Gives the rest, if they fit.
local function layout(tree, it, parts)
  local spare, at = size(it), it.start
  for _, part in ipairs(parts) do spare = spare - (part[2] or 0) end
  if spare < 0 then return nil end
  for _, part in ipairs(parts) do
    local width = part[2] or spare
    tree:add(part[1], it.tvb(at, width))
    at = at + width
  end
  return span(it.tvb, at, it.stop)
end

local function fills(tree, it, parts)
  local rest = layout(tree, it, parts)
  return rest and size(rest) == 0
end

-- Shows records of one layout until `it` ends. Gives how many, if they fill it.
local function records(tree, it, parts)
  local count = 0
  while it and size(it) > 0 do
    it, count = layout(tree, it, parts), count + 1
  end
  return it and count
end

-- Wireshark marks what its own dissector finds malformed, and then raises a Lua error as well.
local function hand_over(dissector, tvb, pinfo, root)
  pcall(dissector.call, dissector, tvb, pinfo, root)
end

-- Gives `show` a datagram, or each message of a TCP stream once all of it has come.
-- `measure` gives the next message's length, or nil while its header is incomplete.
local function each_message(tvb, pinfo, measure, show)
  local TCP = 2 -- Wireshark's port type
  local rest = span(tvb)
  while size(rest) > 0 do
    local length = size(rest)
    if pinfo.port_type == TCP then
      local wanted = measure(rest)
      if (not wanted or wanted > length) and pinfo.can_desegment > 0 then
        pinfo.desegment_offset = rest.start
        pinfo.desegment_len = wanted and wanted - length or DESEGMENT_ONE_MORE_SEGMENT
        return
      end
      length = math.min(wanted or length, length)
    end
    show(span(tvb, rest.start, rest.start + length))
    rest = after(rest, length)
  end
end

---------------------------------------------------------------------------------------------------
-- CCVPN's outer messages (docs/reference/ccvpn.md). All else in them is encrypted.

local show_ccvpn_request, show_ccvpn_reply
do
  local ccvpn, field, malformed = protocol("ccvpn", "CCVPN")
  local proof, tag = { field("bytes", "proof", "Proof or pass"), 8 }, { field("bytes", "tag", "Tag"), 16 }
  local nonce, ciphertext = { field("bytes", "nonce", "Nonce"), 12 }, { field("bytes", "ciphertext", "Ciphertext") }
  local ephemeral = { field("bytes", "ephemeral", "Ephemeral key"), 32 }
  local bits, seed = { field("uint8", "bits", "Puzzle's bits"), 1 }, { field("bytes", "seed", "Puzzle's seed"), 14 }
  local static = { field("bytes", "static", "Static key, encrypted"), 48 }
  local offer = { field("bytes", "offer", "Time and ML-KEM-768 key, encrypted"), 1208 }
  local grant = { field("bytes", "grant", "Secret and ML-KEM-768 ciphertext, encrypted"), 1136 }

  local function direction(name, label, messages)
    local words = {}
    for kind, message in ipairs(messages) do words[kind] = message[1] end
    local own = field("uint8", name, label, words)
    return function(root, payload)
      local message = messages[byte(payload, 0)]
      if not message then return nil end
      local tree = root:add(ccvpn, range(payload))
      tree:add(own, payload.tvb(payload.start, 1))
      local summary = "CCVPN " .. message[1]
      if fills(tree, after(payload, 1), message[2]) then return summary end
      return summary .. " " .. malformed(tree, "The message has the wrong length")
    end
  end

  show_ccvpn_request = direction("request", "Request", {
    { "Sealed Interest", { proof, ephemeral, ciphertext } },
    { "Session Interest", { tag, nonce, ciphertext } },
    { "Handshake", { proof, ephemeral, static, offer } },
    { "Shared-key hello", { tag, nonce, ciphertext } },
    { "Anonymous handshake", { proof, ephemeral, static, offer } },
    { "Presentation", { tag, nonce, ciphertext } },
  })
  show_ccvpn_reply = direction("reply", "Reply", {
    { "Reply", { nonce, ciphertext } },
    { "Welcome", { ephemeral, grant } },
    { "Challenge", { bits, seed } },
    { "Epoch", { nonce, ciphertext } },
  })
end

-- Nothing else marks an outer Interest but this lifetime, a payload and its digest in the name.
local CCVPN_LIFETIME = 4000

---------------------------------------------------------------------------------------------------
-- NDN's TLVs and names (packet format 0.3)

local INTEREST, DATA, NAME, LP_PACKET = 5, 6, 7, 100
local PARAMETERS_DIGEST, KEYWORD, VERSION = 2, 32, 54
local DIGEST_SIGNATURE, NULL_SIGNATURE = 0, 200

local function var_number(tvb, at, stop)
  if at >= stop then return nil end
  local first = tvb(at, 1):uint()
  local width = ({ [253] = 2, [254] = 4, [255] = 8 })[first]
  if not width then return first, at + 1 end
  if at + 1 + width > stop then return nil end
  return tvb(at + 1, width):uint64():tonumber(), at + 1 + width
end

local function ndn_header(tvb, at, stop)
  local kind, middle = var_number(tvb, at, stop)
  if not kind then return nil end
  local length, start = var_number(tvb, middle, stop)
  if length then return kind, length, start end
end

local DIGEST_LABELS = { "sha256digest", "params-sha256" }
local NUMBER_LABELS = { [50] = "seg", [52] = "off", [54] = "v", [56] = "t", [58] = "seq" }

local function component_uri(component)
  local kind, text = component.type, raw(component)
  if DIGEST_LABELS[kind] then return DIGEST_LABELS[kind] .. "=" .. hex(text) end
  if NUMBER_LABELS[kind] and wide(component) then return NUMBER_LABELS[kind] .. "=" .. tostring(wide(component)) end
  return (kind == 8 and "" or ("%.0f="):format(kind)) .. (text:find("[^.]") and "" or "...") .. escaped(text)
end

local function uri_of(components, first, last)
  local texts = {}
  for index = first, last do texts[#texts + 1] = component_uri(components[index]) end
  return "/" .. table.concat(texts, "/")
end

local function ndn_uri(name)
  local components, complete = split(name, ndn_header)
  name.components = components
  return complete and uri_of(components, 1, #components) or nil
end

-- The Data packet that `it` consists of, if it does.
local function only_data(it)
  if byte(it, 0) ~= DATA then return nil end
  local elements, complete = split(it, ndn_header)
  if not complete or #elements > 1 then return nil end
  local inner, is_whole = split(elements[1], ndn_header)
  return is_whole and inner[1] and inner[1].type == NAME and elements[1] or nil
end

local ndn, ndn_field, ndn_malformed = protocol("ndn", "Named Data Networking")
local ndn_rule = rules(ndn_field, ndn_malformed, ndn_header)
local show_ndn_packet

local SIGNATURE_TYPES = {
  [0] = "DigestSha256", [1] = "RSA", [3] = "ECDSA", [4] = "HMAC", [5] = "Ed25519", [200] = "Null", [201] = "IBAS",
}
local signature_info = ndn_rule.group("SignatureInfo", {
  [27] = ndn_rule.number("signature_type", "SignatureType", SIGNATURE_TYPES),
  [28] = ndn_rule.group("KeyLocator", {
    [NAME] = ndn_rule.text("key_name", "Key's name", ndn_uri),
    [29] = ndn_rule.bytes("key_digest", "KeyDigest"),
  }),
  [38] = ndn_rule.bytes("signature_nonce", "SignatureNonce"),
  [40] = ndn_rule.time("signature_time", "SignatureTime"),
  [42] = ndn_rule.number("signature_sequence", "SignatureSeqNum"),
  [128] = ndn_rule.number("key_epoch", "Key's epoch"),
  [253] = ndn_rule.group("ValidityPeriod", {
    [254] = ndn_rule.text("not_before", "NotBefore", function(it) return escaped(raw(it)) end),
    [255] = ndn_rule.text("not_after", "NotAfter", function(it) return escaped(raw(it)) end),
  }),
})
local signature_value = ndn_rule.bytes("signature", "SignatureValue")

---------------------------------------------------------------------------------------------------
-- Moderation (docs/reference/moderation.md)

local show_moderation_content, show_key_request
do
  local moderation, field, malformed = protocol("moderation", "Moderated NDN Messaging")
  local rule = rules(field, malformed, ndn_header)
  local PUBLISHED, KIND, BODY, STAMP, ANSWER = 129, 131, 141, 143, 163
  local KINDS = { [0] = "message", "join", "leave", "status" }
  local RECEIPTS = { [0] = "packet", "nothing yet", "held", "refused", [5] = "endorsement" }
  local REFUSALS = {
    "malformed", "signature", "untrusted", "uncertified", "revoked", "moderator revoked", "warrant", "misdirected",
    "policy", "repeated", "stale", "too long", "full", "not admitted", "no group", "silent", "storage", "incomplete",
  }
  local NOTICES = { warrant = "warrant", endorsement = "endorsement", bulletin = "revocation list entry" }
  local REQUESTS = { submit = 1, ask = 1, head = 1, reread = 1, endorse = 1, delegate = 1, handover = 1, recall = 1, ["return"] = 1 }

  local publisher, group = field("string", "publisher", "Publisher"), field("string", "group", "Group")
  local counter, sequence = field("uint64", "counter", "Publisher's counter"), field("uint64", "sequence", "Sequence")
  local hops, length = field("uint32", "hops", "Moderators"), field("uint64", "list_length", "Revocation list's length")
  local receipt, refusal = field("uint8", "receipt", "Receipt", RECEIPTS), field("uint8", "refusal", "Refusal", REFUSALS)
  local kind, challenge = field("uint32", "kind", "Kind", KINDS), field("bytes", "challenge", "Question's last bytes")
  local published = rule.time("published", "Published")
  local warrant = rule.bytes("warrant", "Warrant")

  local grammar = {
    [DATA] = warrant,
    [PUBLISHED] = published,
    [KIND] = rule.number("kind", "Kind", KINDS),
    [133] = rule.number("segment_index", "SegmentIndex"),
    [135] = rule.number("segment_count", "SegmentCount"),
    [137] = rule.text("recipient", "Recipient", ndn_uri),
    [139] = rule.number("recipient_epoch", "RecipientEpoch"),
    [BODY] = rule.bytes("body", "Body"),
    [STAMP] = rule.group("Stamp", {
      [145] = rule.time("accepted", "Accepted"), [144] = rule.number("rating", "Rating"),
      [DATA] = warrant, [22] = signature_info, [23] = signature_value,
    }),
    [147] = rule.time("expires", "Expires"),
    [149] = rule.text("policy", "Policy", function(it) return escaped(raw(it)) end),
    [151] = rule.text("allowed", "Allowed", ndn_uri),
    [153] = rule.text("revoke", "Revoke", ndn_uri),
    [155] = rule.number("epoch", "Epoch"),
    [157] = rule.text("identity", "Identity", ndn_uri),
    [159] = rule.bytes("reply_key", "One-time key"),
    [161] = rule.bytes("proof", "Proof of enrolment"),
    [ANSWER] = function(tree, it)
      return size(it) == 11 and published(tree, span(it.tvb, it.start, it.start + 6))
        and tree:add(challenge, range(after(it, 6)))
    end,
    [165] = rule.number("device", "Device"),
    [167] = rule.bytes("digests", "Digests"),
    [183] = rule.number("past_epoch", "Past epoch"),
    [185] = rule.number("renewal", "Renewal"),
    [187] = rule.text("replaced", "Replaced", ndn_uri),
    [189] = rule.bytes("handover", "Handover's SHA-256"),
    [190] = rule.time("issued", "Issued"),
    [193] = rule.text("recalled", "Recalled", ndn_uri),
    [195] = rule.number("resumes", "Resumes"),
  }

  local function keyword_of(name)
    local component = find(name.components, KEYWORD)
    return component and raw(component)
  end

  local function show_elements(tree, content, depth)
    local elements = rule.show(tree, content, grammar)
    for _, element in ipairs(elements) do
      local inner = element.type == DATA and element or child(element, DATA)
      if inner then show_ndn_packet(inner.item, inner, depth + 1) end
    end
    return elements
  end

  local function is_post(content)
    local first = byte(content, 0)
    if first ~= STAMP and first ~= PUBLISHED and first ~= ANSWER then return false end
    local elements, complete = split(content, ndn_header)
    return complete and elements[#elements].type == BODY
  end

  -- A post is named PUBLISHER/LABEL/MODERATOR/COUNTER, and a moderated one MODERATOR/LABEL/SEQUENCE for each
  -- stamp and then PUBLISHER/COUNTER. An identity has two components.
  local function show_post(tree, name, content, depth)
    local elements, stamps = show_elements(tree, content, depth), 0
    for _, element in ipairs(elements) do stamps = stamps + (element.type == STAMP and 1 or 0) end
    local parts, last = name.components, #name.components
    if last ~= (stamps == 0 and 6 or 4 * stamps + 3) or not wide(parts[last]) then
      return malformed(tree, "The name does not fit the stamps")
    end
    local author = stamps == 0 and uri_of(parts, 1, 2) or uri_of(parts, last - 2, last - 1)
    tree:add(publisher, range(name), author)
    tree:add(counter, range(parts[last]), wide(parts[last]))
    tree:add(group, range(name), stamps == 0 and uri_of(parts, 4, 5) .. uri_of(parts, 3, 3) or uri_of(parts, 1, 3))
    if stamps > 0 and wide(parts[4]) then tree:add(sequence, range(parts[4]), wide(parts[4])) end
    tree:add(hops, stamps):set_generated()
    local stated = number(find(elements, KIND))
    local code = stated or (find(elements, ANSWER) and 3 or 0)
    if not stated then tree:add(kind, code):set_generated() end
    return ("%s %s by %s"):format(stamps == 0 and "posted" or "moderated", KINDS[code] or "packet", author)
  end

  local function show_refusal(tree, it)
    tree:add(refusal, range(it))
    return "refused: " .. (REFUSALS[byte(it, 0)] or "unknown reason")
  end

  local function show_receipt(root, content, depth)
    local code = byte(content, 0)
    if not RECEIPTS[code] then return nil end
    local rest = after(content, 1)
    local inner = (code == 0 or code == 5) and only_data(rest)
    if not inner and size(rest) ~= ({ 0, 0, 1 })[code] then return nil end
    local tree = root:add(moderation, range(content))
    tree:add(receipt, content.tvb(content.start, 1))
    if inner then return joined("receipt", select(2, show_ndn_packet(tree, inner, depth + 1))) end
    return "receipt, " .. (code == 3 and show_refusal(tree, rest) or RECEIPTS[code])
  end

  -- Gives a summary, or nil if the content is another application's.
  function show_moderation_content(root, name, content, signature_type, depth)
    local keyword, last = keyword_of(name), name.components[#name.components]
    if is_post(content) then return show_post(root:add(moderation, range(content)), name, content, depth) end
    if NOTICES[keyword] then
      show_elements(root:add(moderation, range(content)), content, depth)
      return NOTICES[keyword]
    elseif keyword == "length" and size(content) == 8 then
      root:add(moderation, range(content)):add(length, range(content))
      return "revocation list of " .. tostring(wide(content))
    elseif keyword == "extract" and size(content) == 1 then
      return show_refusal(root:add(moderation, range(content)), content)
    elseif signature_type == DIGEST_SIGNATURE and (REQUESTS[keyword] or last and last.type == VERSION) then
      return show_receipt(root, content, depth)
    end
  end

  function show_key_request(root, name, parameters)
    if keyword_of(name) ~= "extract" then return nil end
    local identity = find(rule.show(root:add(moderation, range(parameters)), parameters, grammar), 157)
    return "key request" .. (identity and identity.text and " for " .. identity.text or "")
  end
end

---------------------------------------------------------------------------------------------------
-- NDN's Interests and Data

do
  local rule = ndn_rule
  local LIFETIME, CONTENT, PARAMETERS = 12, 21, 36
  local packet_type = ndn_field("uint8", "type", "Type", { [INTEREST] = "Interest", [DATA] = "Data" })
  local name_rule = rule.text("name", "Name", ndn_uri)
  local GRAMMARS = {
    [INTEREST] = {
      [NAME] = name_rule,
      [10] = rule.bytes("nonce", "Nonce"),
      [LIFETIME] = rule.number("lifetime", "InterestLifetime (ms)"),
      [18] = rule.flag("must_be_fresh", "MustBeFresh"),
      [30] = rule.group("ForwardingHint", { [NAME] = rule.text("hint", "Name", ndn_uri) }),
      [33] = rule.flag("can_be_prefix", "CanBePrefix"),
      [34] = rule.number("hop_limit", "HopLimit"),
      [PARAMETERS] = rule.bytes("parameters", "ApplicationParameters"),
      [44] = signature_info,
      [46] = signature_value,
    },
    [DATA] = {
      [NAME] = name_rule,
      [20] = rule.group("MetaInfo", {
        [24] = rule.number("content_type", "ContentType", { [0] = "Blob", "Link", "Key", "Nack" }),
        [25] = rule.number("freshness", "FreshnessPeriod (ms)"),
        [26] = rule.text("final_block", "FinalBlockId", function(it) return ndn_uri(it) and ndn_uri(it):sub(2) end),
        [200] = rule.number("file_version", "File's version"),
      }),
      [CONTENT] = rule.bytes("content", "Content"),
      [22] = signature_info,
      [23] = signature_value,
    },
  }

  local function show_payload(root, packet, elements, name, depth)
    local payload = find(elements, packet.type == DATA and CONTENT or PARAMETERS)
    if not payload or not payload.item then return nil end
    local inner = only_data(payload)
    if inner then return select(2, show_ndn_packet(payload.item, inner, depth + 1)) end
    local last = name.components[#name.components]
    local has_digest = last and last.type == PARAMETERS_DIGEST
    if packet.type == INTEREST then
      local lifetime = number(find(elements, LIFETIME)) or 4000
      local is_outer = has_digest and lifetime == CCVPN_LIFETIME and not find(elements, 44)
      return show_key_request(root, name, payload)
        or is_outer and not find(name.components, KEYWORD) and show_ccvpn_request(root, payload) or nil
    end
    local signature_type = number(child(find(elements, 22), 27))
    if has_digest and signature_type == NULL_SIGNATURE then return show_ccvpn_reply(root, payload) end
    return show_moderation_content(root, name, payload, signature_type, depth)
  end

  -- Gives a summary of the packet, and one of what it carries.
  function show_ndn_packet(root, packet, depth)
    local tree = root:add(ndn, range(whole(packet)))
    if depth > MAX_NESTING then return ndn_malformed(tree, "Packets are nested too deeply") end
    if not GRAMMARS[packet.type] then return ndn_malformed(tree, "Neither an Interest nor Data") end
    tree:add(packet_type, packet.tvb(packet.head, 1), packet.type)
    local elements = rule.show(tree, packet, GRAMMARS[packet.type])
    local label, name = packet.type == DATA and "Data" or "Interest", find(elements, NAME)
    if not name or not name.text then return label .. " " .. ndn_malformed(tree, "The packet has no name") end
    local summary = label .. " " .. brief(name.text)
    tree:append_text(", " .. summary)
    return summary, show_payload(root, packet, elements, name, depth)
  end
end

---------------------------------------------------------------------------------------------------
-- NDNLPv2

local show_ndn_frame
do
  local lp, field, malformed = protocol("ndnlp", "NDN Link Protocol v2")
  local rule = rules(field, malformed, ndn_header)
  local FRAGMENT, SEQUENCE, FRAG_INDEX, FRAG_COUNT, NACK, NACK_REASON, ACK = 80, 81, 82, 83, 800, 801, 836
  local MAX_FRAGMENTS, PATIENCE = 400, 5 -- as in the forwarder; seconds
  local REASONS = { [50] = "Congestion", [100] = "Duplicate", [150] = "NoRoute" }
  local is_nack = rule.flag("nack", "Nack")
  local nack = rule.group("Nack's details", { [NACK_REASON] = rule.number("nack_reason", "NackReason", REASONS) })
  local grammar = {
    [FRAGMENT] = rule.bytes("fragment", "Fragment"),
    [SEQUENCE] = rule.number("sequence", "Sequence"),
    [FRAG_INDEX] = rule.number("frag_index", "FragIndex"),
    [FRAG_COUNT] = rule.number("frag_count", "FragCount"),
    [98] = rule.bytes("pit_token", "PitToken"),
    [NACK] = function(tree, element) return is_nack(tree, element) and nack(tree, element) end,
    [812] = rule.number("incoming_face", "IncomingFaceId"),
    [816] = rule.number("next_hop_face", "NextHopFaceId"),
    [820] = rule.group("CachePolicy", { [821] = rule.number("cache_policy", "CachePolicyType", { "NoCache" }) }),
    [832] = rule.number("congestion_mark", "CongestionMark"),
    [ACK] = rule.number("ack", "Ack"),
    [840] = rule.number("tx_sequence", "TxSequence"),
    [952] = rule.number("hop_count", "HopCount"),
  }
  local piece_in = field("framenum", "fragment_in", "Fragment in frame")
  local reassembled_in = field("framenum", "reassembled_in", "Reassembled in frame")
  local reassembled_length = field("uint32", "reassembled_length", "Reassembled length")

  -- Wireshark reads a file once in order, and then any frame at any time. So each fragment remembers its packet.
  local partial, packet_of = {}, {}
  function lp.init() partial, packet_of = {}, {} end

  local function collect(pinfo, sequence, index, count, piece, nack_reason)
    local place = pinfo.number .. " " .. tostring(sequence)
    if pinfo.visited or packet_of[place] then return packet_of[place] end
    local first = sequence - UInt64.new(index)
    local key = table.concat({ tostring(pinfo.src), pinfo.src_port, tostring(pinfo.dst), pinfo.dst_port, tostring(first) }, " ")
    local packet = partial[key]
    if not packet or packet.count ~= count or pinfo.abs_ts - packet.time > PATIENCE then
      packet = { count = count, held = 0, pieces = {}, frames = {} }
    end
    packet.held = packet.held + (packet.pieces[index + 1] and 0 or 1)
    packet.pieces[index + 1], packet.frames[index + 1] = raw(piece), pinfo.number
    packet.time, packet.nack_reason = pinfo.abs_ts, packet.nack_reason or nack_reason
    if packet.held == count then packet.last_place, packet.last_frame = place, pinfo.number end
    partial[key], packet_of[place] = packet.held < count and packet or nil, packet
    return packet
  end

  local function show_network(root, it, nack_reason)
    local elements, complete = split(it, ndn_header)
    if not complete or #elements ~= 1 then
      return ndn_malformed(root:add(ndn, range(it)), "This is not one whole packet")
    end
    local summary = joined(show_ndn_packet(root, elements[1], 1))
    return nack_reason and ("Nack (%s) of %s"):format(nack_reason, summary) or summary
  end

  function show_ndn_frame(root, it, pinfo)
    if byte(it, 0) ~= LP_PACKET then return show_network(root, it) end
    local tree = root:add(lp, range(it))
    local outer, complete = split(it, ndn_header)
    if not complete or #outer ~= 1 then return malformed(tree, "This is not one whole packet") end
    local elements = rule.show(tree, outer[1], grammar)
    local piece, refused = find(elements, FRAGMENT), find(elements, NACK)
    if not piece then return find(elements, ACK) and "Ack" or "Idle" end
    local nack_reason = refused and (REASONS[number(child(refused, NACK_REASON))] or "no reason")
    local index, count = number(find(elements, FRAG_INDEX)) or 0, number(find(elements, FRAG_COUNT)) or 1
    if index == 0 and count == 1 then return show_network(root, piece, nack_reason) end

    local sequence = wide(find(elements, SEQUENCE))
    if not sequence or index >= count or count > MAX_FRAGMENTS or size(piece) == 0 then
      return malformed(tree, "The fragment contradicts itself")
    end
    local summary = ("Fragment %.0f of %.0f"):format(index + 1, count)
    -- An ICMP error quotes the start of a fragment that has been seen already.
    local packet = not pinfo.in_error_pkt and collect(pinfo, sequence, index, count, piece, nack_reason)
    if not packet or not packet.last_frame then return summary end
    if packet.last_place ~= pinfo.number .. " " .. tostring(sequence) then
      tree:add(reassembled_in, packet.last_frame):set_generated()
      return summary
    end
    local bytes = table.concat(packet.pieces)
    for _, frame in ipairs(packet.frames) do tree:add(piece_in, frame):set_generated() end
    tree:add(reassembled_length, #bytes):set_generated()
    return show_network(root, span(ByteArray.new(bytes, true):tvb("Reassembled NDN packet")), packet.nack_reason)
  end
end

---------------------------------------------------------------------------------------------------
-- CCNx (RFC 8609)

local ccnx, show_ccnx_packet
do
  local field, malformed
  ccnx, field, malformed = protocol("ccnx", "Content-Centric Networking")

  local function header(tvb, at, stop)
    if at + 4 <= stop then return tvb(at, 2):uint(), tvb(at + 2, 2):uint(), at + 4 end
  end

  local rule = rules(field, malformed, header)
  local PAYLOAD_ID, CHUNK, FIRST_APPLICATION = 2, 5, 0x1000
  local TYPES = { [0] = "Interest", "Content", "Interest Return" }
  local RETURN_CODES = { -- section 3.2.3.3
    "no route", "hop limit exceeded", "no resources", "path error", "prohibited", "congested", "too large",
    "unsupported hash restriction", "malformed Interest",
  }

  -- A hash is a TLV of its algorithm, or bare as PARC's software writes it.
  local function digest(it)
    local inner, complete = split(it, header)
    return hex(raw(complete and #inner == 1 and size(it) ~= 32 and inner[1] or it))
  end

  local function segment_uri(segment)
    local kind = segment.type
    if kind == 1 then return size(segment) == 0 and "Name=" or escaped(raw(segment)) end
    if kind == PAYLOAD_ID then return "IPID=" .. digest(segment) end
    if kind == CHUNK and wide(segment) then return "Chunk=" .. tostring(wide(segment)) end
    local index = kind - FIRST_APPLICATION
    return (index >= 0 and index < 4096 and ("App:%d="):format(index) or ("0x%04x="):format(kind)) .. escaped(raw(segment))
  end

  local function uri(name)
    local segments, complete = split(name, header)
    local texts = {}
    for index, segment in ipairs(segments) do texts[index] = segment_uri(segment) end
    name.last = segments[#segments]
    return complete and "/" .. table.concat(texts, "/") or nil
  end

  local hop_by_hop = {
    rule.number("lifetime", "Interest lifetime (ms)"),
    rule.time("cache_time", "Recommended cache time"),
    rule.text("message_hash", "Message hash", digest),
  }
  local message = {
    [0] = rule.text("name", "Name", uri),
    [1] = rule.bytes("payload", "Payload"),
    [2] = rule.text("key_id_restriction", "KeyId restriction", digest),
    [3] = rule.text("hash_restriction", "Content Object hash restriction", digest),
    [5] = rule.number("payload_type", "Payload type", { [0] = "Data", "Key", "Link" }),
    [6] = rule.time("expiry", "Expiry time"),
    [8] = rule.number("end_chunk", "Last chunk"),
    [0x1FFE] = rule.number("file_version", "File's version"),
  }
  local details = {
    [9] = rule.text("key_id", "KeyId", digest),
    [11] = rule.bytes("public_key", "Public key"),
    [12] = rule.bytes("certificate", "Certificate"),
    [15] = rule.time("signature_time", "Signature time"),
  }
  local algorithm = field("uint16", "algorithm", "Validation algorithm", {
    [2] = "CRC32C", [4] = "HMAC-SHA256", [5] = "RSA-SHA256", [6] = "EC-SECP-256K1", [7] = "EC-SECP-384R1",
  })
  local body = {
    rule.group("Interest", message),
    rule.group("Content Object", message),
    function(tree, element)
      local inner = split(element, header)[1]
      return inner and rule.show(tree:add(algorithm, inner.tvb(inner.head, 2)), inner, details)
    end,
    rule.bytes("signature", "Validation payload"),
  }
  local fixed = {
    { field("uint8", "version", "Version"), 1 },
    { field("uint8", "type", "Type", TYPES), 1 },
    { field("uint16", "length", "Packet length"), 2 },
  }
  local hop_limit, header_length = field("uint8", "hop_limit", "Hop limit"), field("uint8", "header_length", "Header length")
  local return_code = field("uint8", "return_code", "Return code", RETURN_CODES)

  function show_ccnx_packet(root, it)
    local tree, kind, start = root:add(ccnx, range(it)), byte(it, 1), byte(it, 7)
    if not start or byte(it, 0) ~= 1 or not TYPES[kind] then return malformed(tree, "The fixed header is invalid") end
    layout(tree, it, fixed)
    local label = TYPES[kind]
    if kind ~= 1 then tree:add(hop_limit, it.tvb(it.start + 4, 1)) end
    if kind == 2 then
      tree:add(return_code, it.tvb(it.start + 5, 1))
      label = ("%s (%s)"):format(label, RETURN_CODES[byte(it, 5)] or "unknown reason")
    end
    tree:add(header_length, it.tvb(it.start + 7, 1))
    if start < 8 or start > size(it) or it.tvb(it.start + 2, 2):uint() ~= size(it) then
      return label .. " " .. malformed(tree, "A length in the fixed header is wrong")
    end
    local headers = rule.show(tree, span(it.tvb, it.start + 8, it.start + start), hop_by_hop)
    local elements = rule.show(tree, after(it, start), body)
    local own = find(elements, kind == 1 and 2 or 1)
    local name, payload = child(own, 0), child(own, 1)
    if own and kind == 1 and not name then return label .. " without a name" end
    if not name or not name.text then return label .. " " .. malformed(tree, "The packet has no name") end
    local summary = label .. " " .. brief(name.text)
    tree:append_text(", " .. summary)
    if not payload or not name.last or name.last.type ~= PAYLOAD_ID or find(elements, 3) then return summary end
    if kind == 1 then return joined(summary, show_ccvpn_reply(root, payload)) end
    return joined(summary, number(find(headers, 1)) == CCVPN_LIFETIME and show_ccvpn_request(root, payload) or nil)
  end
end

---------------------------------------------------------------------------------------------------
-- Faces. CCVPN's roles speak either format on CCNx's port, so the first byte decides.

do
  local MAX_PACKET = 65535
  local NDN_FIRST_BYTES = { [INTEREST] = true, [DATA] = true, [LP_PACKET] = true }

  -- Garbage takes all that is there, so that the next segment starts afresh.
  local function next_length(it)
    local first = byte(it, 0)
    if first == 1 then
      if size(it) < 4 then return nil end
      local length = it.tvb(it.start + 2, 2):uint()
      return length >= 8 and length or size(it)
    elseif NDN_FIRST_BYTES[first] then
      local _, length, start = ndn_header(it.tvb, it.start, it.stop)
      return length and (length <= MAX_PACKET and start - it.start + length or size(it))
    end
    return size(it)
  end

  local function face(prefers_ndn)
    return function(tvb, pinfo, root)
      local summaries = {}
      each_message(tvb, pinfo, next_length, function(it)
        local is_ndn = NDN_FIRST_BYTES[byte(it, 0)] or prefers_ndn and byte(it, 0) ~= 1
        pinfo.cols.protocol = is_ndn and "NDN" or "CCNx"
        summaries[#summaries + 1] = (is_ndn and show_ndn_frame or show_ccnx_packet)(root, it, pinfo)
      end)
      if #summaries > 0 then pinfo.cols.info = table.concat(summaries, "; ") end
      return tvb:len()
    end
  end

  ndn.dissector, ccnx.dissector = face(true), face(false)
  for _, ports in ipairs({ DissectorTable.get("udp.port"), DissectorTable.get("tcp.port") }) do
    ports:add(NDN_PORT, ndn)
    ports:add(CCNX_PORT, ccnx)
  end
end

---------------------------------------------------------------------------------------------------
-- The torrent's coding extension (docs/reference/torrent.md). Wireshark's BitTorrent has no hook for
-- extensions, and loses its place at one as long as a Fragment. So this cuts the stream, and hands it the rest.

do
  local coding, field, malformed = protocol("sb_coding", "BitTorrent Network Coding")
  local id, generation = { field("uint32", "id", "Offer"), 4 }, { field("uint32", "generation", "Generation"), 4 }
  local rank = { field("uint32", "rank", "Rank"), 4 }
  local coefficients, signature = { field("bytes", "coefficients", "Coefficients") }, { field("bytes", "signature", "Signature"), 32 }
  local RANKS = 0
  local MESSAGES = {
    [RANKS] = { "Ranks", { generation, rank } },
    { "Offer", { id, generation, coefficients, signature }, "%d of generation %d" },
    { "Accept", { id, rank }, "%d at rank %d" },
    { "Decline", { id, rank }, "%d at rank %d" },
    { "Busy", { id, rank }, "%d at rank %d" },
    { "Fragment", { id, { field("bytes", "data", "Data") } }, "of %d" },
    { "Withdraw", { id }, "%d" },
    { "Retry", { generation, rank }, "generation %d at rank %d" },
    { "Done", {} },
  }
  local words = {}
  for code, message in pairs(MESSAGES) do words[code] = message[1] end
  local head = {
    { field("uint32", "length", "Length"), 4 },
    { field("uint8", "type", "BitTorrent's type"), 1 },
    { field("uint8", "extension", "Extension's number"), 1 },
    { field("uint8", "kind", "Kind", words), 1 },
  }

  local function show(root, it)
    local tree, code = root:add(coding, range(it)), byte(it, 6)
    local body, message = layout(tree, it, head), MESSAGES[code]
    if not message then return malformed(tree, "The kind is unknown") end
    if not (code == RANKS and records or fills)(tree, body, message[2]) then
      return message[1] .. " " .. malformed(tree, "The message has the wrong length")
    end
    if not message[3] then return message[1] end
    local second = size(body) >= 8 and body.tvb(body.start + 4, 4):uint() or 0
    return message[1] .. " " .. message[3]:format(body.tvb(body.start, 4):uint(), second)
  end

  local HANDSHAKE, EXTENDED, LAST_TYPE, MAX_MESSAGE = 19, 20, 23, 2 ^ 21
  local ports = DissectorTable.get("tcp.port")
  local bittorrent = ports:get_dissector(TORRENT_PORT)

  local function next_length(it)
    if byte(it, 0) == HANDSHAKE then return 68 end
    if size(it) < 4 then return nil end
    local length = it.tvb(it.start, 4):uint()
    local is_plausible = length <= MAX_MESSAGE and (length == 0 or (byte(it, 4) or 0) <= LAST_TYPE)
    return is_plausible and 4 + length or size(it)
  end

  -- BEP 10: each end says in its handshake under which number it takes the extension.
  local announced = {}
  function coding.init() announced = {} end

  function coding.dissector(tvb, pinfo, root)
    local sender = tostring(pinfo.src) .. ":" .. pinfo.src_port
    local receiver = tostring(pinfo.dst) .. ":" .. pinfo.dst_port
    local outward, inward = sender .. " " .. receiver, receiver .. " " .. sender
    each_message(tvb, pinfo, next_length, function(it)
      local extension = byte(it, 0) == 0 and byte(it, 4) == EXTENDED and byte(it, 5)
      if extension == 0 then
        announced[outward] = tonumber(raw(it):match("10:sb_coding1i([1-9]%d*)e") or "") or announced[outward]
      elseif extension and extension == announced[inward] then
        pinfo.cols.protocol = "BitTorrent"
        pinfo.cols.info = "Coded " .. show(root, it) .. "  "
        return pinfo.cols.info:fence()
      end
      hand_over(bittorrent, range(it):tvb(), pinfo, root)
    end)
    return tvb:len()
  end

  ports:add(TORRENT_PORT, coding)
end

---------------------------------------------------------------------------------------------------
-- DTN: what neighbours tell each other (daemons/systems/dtn/protocol/src/control.rs)

do
  local control, field, malformed = protocol("dtn_control", "secbed DTN Control")
  local id, rest = { field("bytes", "id", "Bundle or copy"), 16 }, { field("bytes", "key_file", "Public key file") }
  local KEY, NO_COPIES = 3, 4
  local MESSAGES = {
    { "Summary", { id } },
    { "Known keys", { { field("bytes", "fingerprint", "Key's fingerprint"), 16 } } },
    { "Key", { rest } },
    { "No copies", {} },
    { "Offer", { id, { field("bytes", "delivered_as", "Name once delivered"), 16 } } },
    { "Answer", { id, { field("uint8", "answer", "Answer", { [0] = "Want", "Have", "Later" }), 1 } } },
    { "Receipts", {
      id,
      { field("uint64", "expiry", "Expiry"), 8 },
      { field("bytes", "signer", "Ed25519 key"), 32 },
      { field("bytes", "signature", "Signature"), 64 },
    } },
    { "Predictabilities", {
      { field("bytes", "node", "Digest of the node's ID"), 16 },
      { field("uint16", "predictability", "Predictability (65,535ths)"), 2 },
    } },
    { "Copies", { id, { field("uint32", "copies", "Copies"), 4 } } },
  }
  local words = {}
  for code, message in ipairs(MESSAGES) do words[code] = message[1] end
  local head = { { field("uint8", "version", "Version"), 1 }, { field("uint8", "kind", "Kind", words), 1 } }

  local function show(tree, it)
    local body, code = layout(tree, it, head), byte(it, 1)
    local message = byte(it, 0) == 1 and MESSAGES[code]
    if not message then return malformed(tree, "The version or kind is unknown") end
    local is_list = code ~= KEY and code ~= NO_COPIES
    local count = (is_list and records or fills)(tree, body, message[2])
    if not count then return message[1] .. " " .. malformed(tree, "The message has the wrong length") end
    return is_list and ("%s (%d)"):format(message[1], count) or message[1]
  end

  function control.dissector(tvb, pinfo, root)
    local it = span(tvb)
    pinfo.cols.info:append(" Control: " .. show(root:add(control, range(it)), it))
    return tvb:len()
  end

  -- The tables' names depend on Wireshark's version.
  for name, service in pairs({ serv = "secbed-contact", dtn_serv = "secbed-contact", ipn_serv = 64001 }) do
    local exists, services = pcall(DissectorTable.get, "bpv7.payload." .. name)
    if exists and services then services:add(service, control) end
  end
end

---------------------------------------------------------------------------------------------------
-- LTP (RFC 5326). Wireshark decodes it, but not on the scenarios' port, nor if it is signed.

do
  local signed, field = protocol("secbed_ltp", "secbed LTP Signature")
  local signature = field("bytes", "signature", "Ed25519 signature")
  local TRAILER = 66 -- the tag 0, the length 64 and the signature (docs/reference/ltp.md)
  local ports = DissectorTable.get("udp.port")
  local ltp, bundle = ports:get_dissector(LTP_PORT), ports:get_dissector(DTN_PORT)

  -- The segment as if it had no trailer, or nil if ours is not its only one.
  local function without_trailer(it)
    local at, last = 1, size(it) - TRAILER
    for _ = 1, 2 do -- section 3.1: the counts of extensions follow the control byte and two SDNVs
      while (byte(it, at) or 0) >= 128 do at = at + 1 end
      at = at + 1
    end
    if at >= last or byte(it, at) % 16 ~= 1 or byte(it, last) ~= 0 or byte(it, last + 1) ~= 64 then return nil end
    local bytes = it.tvb:bytes(0, last)
    bytes:set_index(at, byte(it, at) - 1)
    -- Wireshark 4.0 wants a byte after the header, and the acknowledgement of a cancellation has none.
    if byte(it, 0) == 13 or byte(it, 0) == 15 then bytes:append(ByteArray.new("00")) end
    return bytes:tvb("LTP segment without its signature")
  end

  function signed.dissector(tvb, pinfo, root)
    local it = span(tvb)
    local first = byte(it, 0)
    if not first then return 0 end
    if bundle and (first == 6 or first > 15) then -- a bare bundle of version 6 or 7, and no type of LTP's
      hand_over(bundle, tvb, pinfo, root)
      return tvb:len()
    end
    -- Wireshark 4.0 takes a trailer for a protocol error.
    local plain = without_trailer(it)
    hand_over(ltp, plain or tvb, pinfo, root)
    if plain then
      local trailer = after(it, size(it) - TRAILER)
      root:add(signed, range(trailer)):add(signature, range(after(trailer, 2)))
    end
    return tvb:len()
  end

  ports:add(DTN_PORT, signed)
  ports:add(LTP_PORT, signed)
end
