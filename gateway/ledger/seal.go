package ledger

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// noticeCipher hides notices of sign-ins from whoever reads the ledger's memory or its backups, and makes gateways ignore those
// that no gateway wrote.
type noticeCipher struct {
	macKey []byte
	aead   cipher.AEAD
}

func newNoticeCipher(group, password string) (*noticeCipher, error) {
	keys, err := hkdf.Key(sha256.New, []byte(password), []byte(group), "headgate ledger "+layout, 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[32:])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &noticeCipher{macKey: keys[:32], aead: aead}, err
}

func (s *noticeCipher) encrypt(notice ledgerproto.Entry) (key, body []byte) {
	mac := hmac.New(sha256.New, s.macKey)
	mac.Write(notice.Key)
	key = mac.Sum(nil)[:keySize]
	return key, s.aead.Seal(nil, nil, notice.Body, key)
}

func (s *noticeCipher) decrypt(key, body []byte) ([]byte, bool) {
	plain, err := s.aead.Open(nil, nil, body, key)
	return plain, err == nil
}
