version: v2
plugins:
  - local: protoc-gen-go
    out: pb
    opt: module=github.com/adloom/adloom/topics/pb
  - local: protoc-gen-go-vtproto
    out: pb
    opt:
      - module=github.com/adloom/adloom/topics/pb
      - features=marshal+unmarshal+unmarshal_unsafe+size+clone+equal+pool
      - pool=github.com/adloom/adloom/topics/pb.ServingProfile
      - pool=github.com/adloom/adloom/topics/pb.Profile
