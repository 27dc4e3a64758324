secbed: 1
title: Telling whose each showing is
description: >
  Four holders with very different records visit a door in random order. The door and the issuer hand Mallory all that
  they saw. She is told the holder of half of the showings, trains a classifier on their bytes, sizes, times and
  disclosed values, and guesses between two holders for each of the rest. As controls, a leak is planted in the wallets.
params:
  scheme: bbs
  leak: none
  hold: true
  disclose: site
  require: []
  showings: 1000
  spare: 100
  delay: 10ms
  # Chance, plus the interval, plus four standard deviations, for 500 guesses. Give 72% for 400 showings.
  ceiling: 64%
sweep: {leak: [none, size, byte, delay], hold: [true, false]}
short: {scheme: uprove-ristretto, leak: none, hold: true, showings: 100, spare: 5, ceiling: 90%}
under_test: [issuer, door, crowd, mallory]
nodes:
  issuer:
    role: abc-issuer
    with:
      scheme: $scheme
      attributes: ["name:text", "site:text", "role:text", "born:date", "remarks:text"]
      records: |
        holder,name,site,role,born,remarks
        crowd.1,Bo Li,Dakar,nurse,2007-12-31,
        crowd.2,Ada Okafor,Dakar,nurse,1960-02-29,Night shifts only
        crowd.3,Nguyễn Thị Minh Khai,Dakar,guard,1988-07-04,"Được phép vào kho dược và phòng máy chủ, trừ cuối tuần và ngày lễ."
        crowd.4,María de los Ángeles Fernández-Castaño,Dakar,guard,1941-11-17,"Retired from the harbour police and rehired part time. May open the pharmacy, the archive, the generator room and the loading bay, and may sign for deliveries of oxygen and controlled drugs when no pharmacist is on duty. Carries an insulin pump, so must not enter the scanner suite. First aid certificate renewed each spring. In an emergency call her daughter first, then the duty manager, and then the practice on Avenue Pasteur."
      colludes: true
  door:
    role: abc-verifier
    with: {issuer: issuer, disclose: [$disclose], require: $require, accept_self_asserted: true, colludes: true}
  crowd: {role: abc-crowd}
  mallory: {role: abc-attacker}
links:
  - {star: [issuer, door], hub: crowd}
  - {star: [issuer, door], hub: mallory}
timeline:
  - {at: 0s, node: crowd, do: visit, as: visits, say: The holders go about their day,
     with: {from: issuer, to: door, count: $showings, spare: $spare, hold: $hold, leak: $leak, delay: $delay}}
  - {at: 0s, until: visits.done == 1, within: 1h}
  - {at: 0s, node: mallory, do: link, with: {issuer: issuer, verifiers: [door]}, as: pooled, say: Transcripts are pooled}
expect:
  - that: pooled.linked_high < $ceiling
    say: Showings are not linked, even if a wallet's work depends on its holder
    when: {scheme: &unlinkable [uprove, uprove-ristretto, idemix, bbs], leak: [none, delay], hold: true, disclose: site}
  - that: pooled.traced_high < $ceiling
    say: Showings are not traced to their issuance
    when: {scheme: [uprove, uprove-ristretto, i2pa-blind, idemix, bbs]}
  - {that: pooled.traced_low > 90%, when: {scheme: i2pa}}
  - {that: pooled.linked_low > 90%, when: {scheme: [i2pa, i2pa-blind]}}
  - {that: pooled.linked_low > 80%, when: {leak: size}}
  - {that: pooled.linked_low > 90%, when: {leak: reuse, scheme: [uprove, uprove-ristretto]}}
  # Against the biased byte, the best possible guess is right in 11 of 16.
  - {that: pooled.linked_low > 50%, when: {leak: byte}}
  # A busy host can drown a shorter delay.
  - {that: pooled.linked_low > 50%, when: {leak: delay, delay: 10ms, hold: false}}
  - {that: pooled.linked_low > 90%, when: {disclose: name}}
  # Two in three candidates have the other role, so 5 guesses in 6 should be right.
  - {that: pooled.linked_low > 64%, when: {disclose: role}}
  - {that: pooled.linked_high < 98%, when: {scheme: *unlinkable, leak: none, hold: true, disclose: role}}
tables:
  - name: guesses
    title: "Right guesses, where chance is 50%"
    measures: [pooled.linked, pooled.linked_high, pooled.traced, visits.time]
    labels:
      pooled.linked: Linked to its holder's showings
      pooled.linked_high: Upper end within a trial
      pooled.traced: Traced to its issuance
      visits.time: Challenge to verdict
      scheme: Scheme
      leak: Planted leak
      hold: Answer held back
      disclose: Disclosed
notes:
  - say: >
      A failed linking attempt is evidence, not proof. Mallory is not given addresses or times of day, either of which
      can identify a holder.
  - say: With no hold and no planted leak, whether the schemes' own timing links depends on the host, so nothing is expected.
    when: {leak: none, hold: false}
  - say: I2PA here is a reconstruction, not its authors' design, and its showings are linkable.
    when: {scheme: [i2pa, i2pa-blind]}
