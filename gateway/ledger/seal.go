package ledger

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/headgate/headgate/filter/ledgerproto"
)

// seal hides notices of sign-ins from whoever reads the ledger's memory or its backups, and makes gateways ignore those
// that no gateway wrote.
type seal struct {
	naming []byte
	cipher cipher.AEAD
}

func newSeal(group, password string) (*seal, error) {
	keys, err := hkdf.Key(sha256.New, []byte(password), []byte(group), "headgate ledger "+layout, 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[32:])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &seal{naming: keys[:32], cipher: aead}, err
}

func (s *seal) close(notice ledgerproto.Entry) (key, body []byte) {
	mac := hmac.New(sha256.New, s.naming)
	mac.Write(notice.Key)
	key = mac.Sum(nil)[:keySize]
	return key, s.cipher.Seal(nil, nil, notice.Body, key)
}

func (s *seal) open(key, body []byte) ([]byte, bool) {
	plain, err := s.cipher.Open(nil, nil, body, key)
	return plain, err == nil
}
