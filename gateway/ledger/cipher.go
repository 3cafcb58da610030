package ledger

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// entryCipher encrypts the entries about authentications. That hides them from anyone who reads the ledger's memory or its
// backups, and lets gateways ignore entries that no gateway wrote.
type entryCipher struct {
	macKey []byte
	aead   cipher.AEAD
}

func newEntryCipher(group, password string) (*entryCipher, error) {
	keys, err := hkdf.Key(sha256.New, []byte(password), []byte(group), "headgate ledger "+layout, 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[32:])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &entryCipher{macKey: keys[:32], aead: aead}, err
}

func (s *entryCipher) encrypt(entry ledgerproto.Entry) (key, body []byte) {
	mac := hmac.New(sha256.New, s.macKey)
	mac.Write(entry.Key)
	key = mac.Sum(nil)[:keySize]
	return key, s.aead.Seal(nil, nil, entry.Body, key)
}

func (s *entryCipher) decrypt(key, body []byte) ([]byte, bool) {
	plain, err := s.aead.Open(nil, nil, body, key)
	return plain, err == nil
}
